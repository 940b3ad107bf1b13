import type { Arena, Chunk } from "../memory/chunks.js";
import { pageEnd } from "../memory/run.js";
import { Block, blockBytes, PREFIX_BYTES, putRecord, recordBytes } from "./block.js";
import type { BlockFile } from "./block-file.js";
import { type FrameFields, HEADER_BYTES, sealFrame } from "./frame.js";

export interface BlockWriterSettings {
  readonly arena: Arena;
  readonly fileBytes: number;
  readonly pageEntries: number;
  newFile(): BlockFile;
  began?(firstId: number): void;
  sealed?(block: Block, fields: FrameFields): void;
}

/** Packs messages into blocks, and blocks into one file after another. It only stages them. */
export class BlockWriter {
  file: BlockFile | undefined;
  /** Holds the open block, whose last record ends at its `used`. */
  chunk!: Chunk;
  private block: Block | undefined;
  private start = 0;
  private roomEnd = 0;
  private firstId = 0;
  private nextId = 0;
  private pageEndId = 0;
  private headSize = 0;

  constructor(private readonly settings: BlockWriterSettings) {}

  /** Accepted, but not yet staged in a file. */
  get openBytes(): number {
    return this.block === undefined ? 0 : this.chunk.used - this.start;
  }

  append(id: number, body: Uint8Array): Block {
    const size = body.length;
    if (
      this.block === undefined ||
      id !== this.nextId ||
      id >= this.pageEndId ||
      this.chunk.used + PREFIX_BYTES + size > this.roomEnd ||
      // Empty bodies are delivered without a read, so the index must be able to tell them apart.
      (size === 0) !== (this.headSize === 0)
    ) {
      this.begin(id, size);
    }
    const { chunk } = this;
    const block = this.block as Block;
    chunk.used = putRecord(chunk.bytes, chunk.used, body);
    this.nextId = id + 1;
    if (id >= block.file.endId) block.file.endId = id + 1;
    return block;
  }

  seal(): void {
    const { block, chunk, start, firstId, headSize } = this;
    if (block === undefined) return;
    this.block = undefined;
    const fields = {
      offset: block.offset,
      length: chunk.used - start,
      firstId,
      headSize,
      count: this.nextId - firstId,
    };
    sealFrame(chunk.bytes, start, block.file.name.salt, fields);
    block.sealed(fields.length);
    block.file.stage(chunk, start, chunk.used);
    chunk.release();
    // A sealed block needs no chunk, and a large one must not stay reachable from here.
    this.chunk = undefined as never;
    this.settings.sealed?.(block, fields);
  }

  continueIn(file: BlockFile): void {
    this.file = file;
    file.writer = this;
  }

  /** The next message starts a new file. */
  leaveFile(): void {
    this.seal();
    if (this.file !== undefined) this.file.writer = undefined;
    this.file = undefined;
  }

  private begin(id: number, size: number): void {
    this.seal();
    const { arena, fileBytes, pageEntries } = this.settings;
    if (this.file === undefined || this.file.bytes + recordBytes(size) > fileBytes) {
      this.leaveFile();
      this.continueIn(this.settings.newFile());
    }
    const file = this.file as BlockFile;
    this.chunk = arena.reserve(recordBytes(size));
    this.start = this.chunk.used;
    this.chunk.used += HEADER_BYTES;
    this.roomEnd = Math.min(this.chunk.bytes.length, this.start + Math.min(blockBytes(size), fileBytes - file.bytes));
    this.firstId = id;
    this.pageEndId = pageEnd(id, pageEntries);
    this.headSize = size;
    this.block = new Block(file, file.bytes);
    file.firstId = Math.min(file.firstId, id);
    this.settings.began?.(id);
  }
}

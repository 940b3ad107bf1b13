import type { Arena, Chunk } from "../../files/chunks.js";
import { NOTES_BYTES, putNotes } from "../../format/ack-note.js";
import { NO_ENVELOPE } from "../../format/envelope.js";
import { type FrameFields, HEADER_BYTES, sealFrame } from "../../format/frame.js";
import type { IdRange } from "../../format/id-ranges.js";
import { pageEnd } from "../../format/index-entry.js";
import { blockBytes, PREFIX_BYTES, putRecord, recordBytes } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import { Block } from "./block.js";
import type { BlockFile, Filler } from "./block-file.js";

export interface BlockWriterSettings {
  readonly arena: Arena;
  readonly fileBytes: number;
  readonly pageEntries: number;
  newFile(): BlockFile;
  began?(firstId: number): void;
  sealed?(block: Block, fields: FrameFields): void;
}

/** Packs messages into blocks, and stages the blocks in one file after another. It does no I/O. */
export class BlockWriter implements Filler {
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
  private stamp: Stamp = 0;

  constructor(private readonly settings: BlockWriterSettings) {}

  /** Accepted, but not yet staged in a file. */
  get openBytes(): number {
    return this.block === undefined ? 0 : this.chunk.used - this.start;
  }

  /** A body that was read from storage is in its envelope already. */
  append(id: number, body: Uint8Array, stamp: Stamp, envelope: Uint8Array = NO_ENVELOPE): Block {
    const size = envelope.length + body.length;
    const follows = this.block !== undefined && id === this.nextId && stamp === this.stamp;
    if (!follows || !this.hasRoomFor(size)) this.begin(id, size, stamp);
    this.put(envelope, body);
    return this.extended();
  }

  /** After an `append`, adds the bodies from index `from` on that fit in the same block. Gives how many. */
  fillBlock(bodies: readonly Uint8Array[], from: number, envelope: Uint8Array): number {
    let next = from;
    while (next < bodies.length && this.hasRoomFor(envelope.length + (bodies[next] as Uint8Array).length)) {
      this.put(envelope, bodies[next++] as Uint8Array);
    }
    this.extended();
    return next - from;
  }

  /**
   * Seals the open block with a note of acked ids. Gives false, and does nothing, if no block is open or it is full.
   */
  sealWithNote(gone: IdRange): boolean {
    const { block, chunk } = this;
    if (block === undefined || chunk.used + NOTES_BYTES > chunk.bytes.length) return false;
    putNotes(chunk.bytes, chunk.used, block.file.name.salt, block.offset + chunk.used - this.start, gone);
    chunk.used += NOTES_BYTES;
    this.seal(true);
    return true;
  }

  seal(isNoted = false): void {
    const { block, chunk, start, firstId, headSize, stamp } = this;
    if (block === undefined) return;
    this.block = undefined;
    const fields = {
      offset: block.offset,
      length: chunk.used - start,
      firstId,
      headSize,
      stamp,
      count: this.nextId - firstId,
      isNoted,
    };
    sealFrame(chunk.bytes, start, block.file.name.salt, fields);
    block.length = fields.length;
    block.file.stage(chunk, start, chunk.used);
    chunk.release();
    // Drop the reference, so that a large chunk can be garbage-collected.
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

  private hasRoomFor(size: number): boolean {
    // Empty bodies are delivered without a read, so a block's bodies must be all empty or all non-empty.
    const isAlike = (size === 0) === (this.headSize === 0);
    return isAlike && this.nextId < this.pageEndId && this.chunk.used + PREFIX_BYTES + size <= this.roomEnd;
  }

  private put(envelope: Uint8Array, body: Uint8Array): void {
    const { chunk } = this;
    chunk.used = putRecord(chunk.bytes, chunk.used, envelope, body);
    this.nextId++;
  }

  private extended(): Block {
    const block = this.block as Block;
    block.file.endId = Math.max(block.file.endId, this.nextId);
    return block;
  }

  private begin(id: number, size: number, stamp: Stamp): void {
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
    this.nextId = id;
    this.pageEndId = pageEnd(id, pageEntries);
    this.headSize = size;
    this.stamp = stamp;
    this.block = new Block(file, file.bytes);
    file.firstId = Math.min(file.firstId, id);
    this.settings.began?.(id);
  }
}

import type { Chunk } from "../../files/chunks.js";
import { BufferView } from "../../format/bytes.js";
import { contentIsIntact, HEADER_BYTES, readHeader } from "../../format/frame.js";
import { PREFIX_BYTES, recordsFit, sizeAt, USUAL_BLOCK_BYTES } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import type { Block } from "../blocks/block.js";
import type { Run } from "../blocks/run.js";
import { copyOf, MOST_PINNED_RATIO, Slabs } from "./body-memory.js";

/** A cursor at the message; or that its block has yet to be read; or that it was read and is damaged. */
export type Found = RecordCursor | "unread" | "damaged";

/** Steps through records in memory that the queue will not reuse, so consumers may keep views of the bodies. */
export class RecordCursor {
  private id: number;
  private at: number;
  private readonly memory: ArrayBufferLike;
  private readonly memoryOffset: number;
  private readonly leastViewBytes: number;

  private constructor(
    /** Unset for records that were in RAM. */
    readonly block: Block | undefined,
    private readonly bytes: Buffer,
    private readonly start: number,
    private readonly firstId: number,
    private readonly endId: number,
  ) {
    this.id = firstId;
    this.at = start;
    this.memory = bytes.buffer;
    this.memoryOffset = bytes.byteOffset;
    // A copy would share a slab of the usual block size, so a view of a buffer that small pins no more.
    const pinned = this.memory.byteLength;
    this.leastViewBytes = pinned > USUAL_BLOCK_BYTES ? pinned / MOST_PINNED_RATIO : 0;
  }

  /** Gives `undefined` unless `bytes` hold the block at `start`, intact and with this stamp. */
  static check(block: Block, stamp: Stamp, bytes: Buffer, start: number): RecordCursor | undefined {
    const header = readHeader(bytes, start, block.file.name.salt, block.offset);
    if (header?.length !== block.length || !contentIsIntact(bytes, start, header)) return undefined;
    if (header.stamp !== stamp || !recordsFit(bytes, start, header)) return undefined;
    return new RecordCursor(block, bytes, start + HEADER_BYTES, header.firstId, header.firstId + header.count);
  }

  /** Copies the first `count` records of an alpha run, whose chunk will be reused. `expected` is the batch's size. */
  static overCopy(run: Run, count: number, memory: Slabs = new Slabs(), expected: number = count): RecordCursor {
    const { start, id, headSize } = run;
    const chunk = run.chunk as Chunk;
    let end = count === run.count ? run.end : start;
    for (let left = count; left > 0 && end < run.end; left--) end += PREFIX_BYTES + sizeAt(chunk.bytes, end);
    const copy = memory.allocate(end - start, count > 1, headSize, expected * (PREFIX_BYTES + headSize));
    copy.set(chunk.view(start, end));
    return new RecordCursor(undefined, copy, 0, id, id + count);
  }

  get isAtEnd(): boolean {
    return this.id >= this.endId;
  }

  /** The size of the record that the cursor is at; 0 past the last. */
  get size(): number {
    return this.isAtEnd ? 0 : sizeAt(this.bytes, this.at);
  }

  /** Gives false if the block does not hold the message. */
  seek(id: number): boolean {
    if (id < this.firstId || id >= this.endId) return false;
    if (id < this.id) {
      this.id = this.firstId;
      this.at = this.start;
    }
    for (; this.id < id; this.id++) this.at += PREFIX_BYTES + sizeAt(this.bytes, this.at);
    return true;
  }

  /** The body that the cursor is at, which the caller must not keep. */
  peek(): Buffer {
    return new BufferView(this.memory, this.memoryOffset + this.at + PREFIX_BYTES, this.size);
  }

  /** Gives the body and moves on. It is a view, unless keeping it would pin far more than itself. */
  take(leastViewBytes: number = this.leastViewBytes): Buffer {
    const size = sizeAt(this.bytes, this.at);
    const start = this.at + PREFIX_BYTES;
    this.at = start + size;
    this.id++;
    if (size < leastViewBytes) return copyOf(this.bytes, start, start + size);
    return new BufferView(this.memory, this.memoryOffset + start, size);
  }

  takeCopy(): Buffer {
    return this.take(Number.POSITIVE_INFINITY);
  }
}

import type { Chunk } from "../../files/chunks.js";
import { BufferView } from "../../format/bytes.js";
import { contentIsIntact, HEADER_BYTES, readHeader } from "../../format/frame.js";
import { PREFIX_BYTES, recordsFit, sizeAt } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import type { Block } from "../blocks/block.js";
import type { Run } from "../blocks/run.js";
import { allocate, type Slab, type Slabs } from "./body-memory.js";

/** A cursor at the message; or that its block has yet to be read; or that it was read and is damaged. */
export type Found = RecordCursor | "unread" | "damaged";

/** Steps through the records of a block or of an alpha run. */
export class RecordCursor {
  private id: number;
  private at: number;
  private readonly memory: ArrayBufferLike;
  private readonly memoryOffset: number;
  /** The records from the cursor up to `copiedEnd` are in `slab` too, at their offsets plus `slabShift`. */
  private slab: Slab | undefined;
  private copiedEnd = 0;
  private slabShift = 0;

  private constructor(
    /** Unset for records that were in RAM. */
    readonly block: Block | undefined,
    /** Whether `bytes` hold just one body, and may be given away with it. */
    private readonly isLone: boolean,
    private readonly bytes: Buffer,
    private readonly start: number,
    private readonly firstId: number,
    private readonly endId: number,
  ) {
    this.id = firstId;
    this.at = start;
    this.memory = bytes.buffer;
    this.memoryOffset = bytes.byteOffset;
  }

  /** Gives `undefined` unless `bytes` hold the block at `start`, intact and with this stamp. `isOwn` if they hold no more. */
  static check(block: Block, stamp: Stamp, bytes: Buffer, start: number, isOwn = false): RecordCursor | undefined {
    const header = readHeader(bytes, start, block.file.name.salt, block.offset);
    if (header?.length !== block.length || !contentIsIntact(bytes, start, header)) return undefined;
    if (header.stamp !== stamp || !recordsFit(bytes, start, header)) return undefined;
    const { firstId, count } = header;
    return new RecordCursor(block, isOwn && count === 1, bytes, start + HEADER_BYTES, firstId, firstId + count);
  }

  /** Over the first `count` records of an alpha run. Use it up at once, since the chunk may be reused. */
  static overAlphas({ chunk, start, id }: Run, count: number): RecordCursor {
    return new RecordCursor(undefined, false, (chunk as Chunk).bytes, start, id, id + count);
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
      this.copiedEnd = 0;
    }
    for (; this.id < id; this.id++) this.at += PREFIX_BYTES + sizeAt(this.bytes, this.at);
    return true;
  }

  /** The body that the cursor is at, which the caller must not keep. */
  peek(): Buffer {
    return new BufferView(this.memory, this.memoryOffset + this.at + PREFIX_BYTES, this.size);
  }

  /** Gives the body, which the caller may keep, and moves on. */
  take(slabs?: Slabs): Buffer {
    const size = sizeAt(this.bytes, this.at);
    const start = this.at + PREFIX_BYTES;
    this.at = start + size;
    this.id++;
    if (this.isLone) return new BufferView(this.memory, this.memoryOffset + start, size);
    if (start >= this.copiedEnd) {
      const slab = slabs?.slabFor(size);
      if (slab === undefined) return this.copy(allocate(size), 0, start, this.at);
      this.copyAhead(slab, start);
    }
    return new BufferView((this.slab as Slab).memory, start + this.slabShift, size);
  }

  /** Copies the body at `start` into a slab, with as many of the next ones as fit, since each copy has a fixed cost. */
  private copyAhead(slab: Slab, start: number): void {
    const roomEnd = start + slab.bytes.length - slab.used;
    let end = this.at;
    for (let left = this.endId - this.id; left > 0; left--) {
      const size = sizeAt(this.bytes, end);
      if (size < slab.leastBodyBytes || end + PREFIX_BYTES + size > roomEnd) break;
      end += PREFIX_BYTES + size;
    }
    this.copy(slab.bytes, slab.used, start, end);
    this.slab = slab;
    this.slabShift = slab.used - start;
    this.copiedEnd = end;
    slab.used += end - start;
  }

  private copy<Target extends Uint8Array>(target: Target, at: number, start: number, end: number): Target {
    target.set(new Uint8Array(this.memory, this.memoryOffset + start, end - start), at);
    return target;
  }
}

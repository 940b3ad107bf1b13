import { assume } from "../errors.js";
import { BufferView, powerOfTwoUpTo } from "../format/bytes.js";

const LEAST_CHUNK_BYTES = 16 * 2 ** 10;
const MOST_CHUNK_BYTES = 2 ** 20;
// Spare chunks do not count toward `memoryLimit`, and the total must stay well under twice the limit.
const UNPOOLED_BYTES = 16 * 2 ** 20;
const MOST_SPARE_BYTES = 64 * 2 ** 20;

/** A reference-counted buffer. Pending writes and alphas share one, so that a body is copied only once. */
export class Chunk {
  used = 0;
  users = 1;
  /** How many held messages still have their body in this chunk. */
  borrowers = 0;
  /** Cached, because reading `bytes.buffer` costs as much as making a view. */
  private readonly memory: ArrayBufferLike;

  constructor(
    /** The whole of an `ArrayBuffer`. */
    readonly bytes: Buffer,
    private readonly pool: ChunkPool,
  ) {
    this.memory = bytes.buffer;
  }

  view(start: number, end: number): Buffer {
    return new BufferView(this.memory, start, end - start);
  }

  retain(): void {
    assume(this.users > 0, "a chunk is not used once it is released");
    this.users++;
  }

  release(): void {
    assume(this.users > 0, "a chunk is released once by each user");
    if (--this.users === 0) this.pool.recycle(this.bytes);
  }
}

/** Reuses chunks, since faulting in fresh memory costs more than the copy into it. */
export class ChunkPool {
  chunkBytes = LEAST_CHUNK_BYTES;
  private mostSpareBytes = LEAST_CHUNK_BYTES;
  /** Oldest first. */
  private spare: Buffer[] = [];
  private spareBytes = 0;
  /** Spare chunks that `trim` released. They can be reused until they are garbage-collected. */
  private released: WeakRef<Buffer[]> | undefined;
  private readonly arenas: Arena[] = [];

  /** Scales the chunks, so that those partly used stay a small share of the limit. */
  fit(memoryLimit: number): void {
    this.chunkBytes = Math.floor(Math.min(Math.max(memoryLimit / 64, LEAST_CHUNK_BYTES), MOST_CHUNK_BYTES));
    const most = Math.min(Math.max(memoryLimit / 4, memoryLimit - UNPOOLED_BYTES), MOST_SPARE_BYTES);
    this.mostSpareBytes = Math.max(this.chunkBytes, most);
    this.spare = [];
    this.spareBytes = 0;
    this.released = undefined;
  }

  arena(): Arena {
    const arena = new Arena(this);
    this.arenas.push(arena);
    return arena;
  }

  /** A chunk of exactly this size. */
  take(bytes: number): Chunk {
    const spare = takeSized(this.spare, bytes);
    if (spare !== undefined) this.spareBytes -= bytes;
    return new Chunk(spare ?? takeSized(this.released?.deref() ?? [], bytes) ?? Buffer.allocUnsafeSlow(bytes), this);
  }

  /** A chunk up to an eighth larger, so that users of about one size can reuse each other's chunks. */
  takeAtLeast(bytes: number): Chunk {
    const step = Math.max(1, powerOfTwoUpTo(bytes / 8));
    return this.take(Math.ceil(bytes / step) * step);
  }

  recycle(bytes: Buffer): void {
    if (bytes.length <= this.chunkBytes / 4 || bytes.length > this.mostSpareBytes) return;
    this.spare.push(bytes);
    this.spareBytes += bytes.length;
    while (this.spareBytes > this.mostSpareBytes) this.spareBytes -= (this.spare.shift() as Buffer).length;
  }

  /** Releases the spare chunks. Gives whether there were any; they can be collected from the next event-loop turn. */
  trim(keepsOneChunk: boolean): boolean {
    for (const arena of this.arenas) arena.trim();
    if (this.spare.length === 0) return false;
    const kept = keepsOneChunk ? takeSized(this.spare, this.chunkBytes) : undefined;
    const released = this.spare;
    this.spare = kept === undefined ? [] : [kept];
    this.spareBytes = kept?.length ?? 0;
    if (released.length === 0) return false;
    this.released = new WeakRef(released);
    return true;
  }
}

function takeSized(buffers: Buffer[], bytes: number): Buffer | undefined {
  const at = buffers.findLastIndex(({ length }) => length === bytes);
  return at === -1 ? undefined : buffers.splice(at, 1)[0];
}

/** Fills one chunk after another. */
export class Arena {
  private current: Chunk | undefined;

  constructor(private readonly pool: ChunkPool) {}

  /** A chunk with room for `bytes` at its `used`, which the caller must release. */
  reserve(bytes: number): Chunk {
    if (bytes > this.pool.chunkBytes / 4) return this.pool.takeAtLeast(bytes);
    if (this.current === undefined || this.current.used + bytes > this.current.bytes.length) {
      this.current?.release();
      this.current = this.pool.take(this.pool.chunkBytes);
    }
    this.current.retain();
    return this.current;
  }

  trim(): void {
    if (this.current?.users !== 1) return;
    this.current.release();
    this.current = undefined;
  }
}

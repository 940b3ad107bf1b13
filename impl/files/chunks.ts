import { assume } from "../errors.js";

const LEAST_CHUNK_BYTES = 16 * 2 ** 10;
const MOST_CHUNK_BYTES = 2 ** 20;
// Spare chunks come on top of the limit, and the two together must stay well under twice it.
const UNPOOLED_BYTES = 16 * 2 ** 20;
const MOST_SPARE_BYTES = 64 * 2 ** 20;

/** Bytes shared by the writes that wait on them and the alphas that live in them, so a body is copied once. */
export class Chunk {
  used = 0;
  users = 1;
  /** The held messages whose bodies are still in it. */
  borrowers = 0;

  constructor(
    readonly bytes: Buffer,
    private readonly pool: ChunkPool,
  ) {}

  retain(): void {
    assume(this.users++ > 0, "a chunk is not used once it is released");
  }

  release(): void {
    assume(this.users > 0, "a chunk is released once by each user");
    if (--this.users === 0) this.pool.recycle(this.bytes);
  }
}

/** Reuses chunks, since faulting in fresh memory costs more than the copy into it. */
export class ChunkPool {
  chunkBytes = LEAST_CHUNK_BYTES;
  private mostSpare = 1;
  private spare: Buffer[] = [];
  /** Spare chunks that were given back, and are still there until the collector wants their memory. */
  private released: WeakRef<Buffer[]> | undefined;
  private readonly arenas: Arena[] = [];

  /** Scales the chunks, so that those partly used stay a small share of the limit. */
  fit(memoryLimit: number): void {
    this.chunkBytes = Math.floor(Math.min(Math.max(memoryLimit / 64, LEAST_CHUNK_BYTES), MOST_CHUNK_BYTES));
    this.mostSpare = Math.max(
      1,
      Math.min(Math.max(memoryLimit / 4, memoryLimit - UNPOOLED_BYTES), MOST_SPARE_BYTES) / this.chunkBytes,
    );
    this.spare = [];
    this.released = undefined;
  }

  arena(): Arena {
    const arena = new Arena(this);
    this.arenas.push(arena);
    return arena;
  }

  take(): Chunk {
    return new Chunk(
      this.spare.pop() ?? this.released?.deref()?.pop() ?? Buffer.allocUnsafeSlow(this.chunkBytes),
      this,
    );
  }

  /** A chunk of just this size. */
  takeExactly(bytes: number): Chunk {
    return new Chunk(Buffer.allocUnsafeSlow(bytes), this);
  }

  recycle(bytes: Buffer): void {
    if (bytes.length === this.chunkBytes && this.spare.length < this.mostSpare) this.spare.push(bytes);
  }

  /** Gives idle memory back, but for so many chunks. If it says that it gave any, they can be collected from the next turn on. */
  trim(kept: number): boolean {
    for (const arena of this.arenas) arena.trim();
    if (this.spare.length <= kept) return false;
    const released = this.spare.splice(kept).concat(this.released?.deref() ?? []);
    this.released = new WeakRef(released.slice(0, this.mostSpare));
    return true;
  }
}

/** Fills one chunk after another. */
export class Arena {
  private current: Chunk | undefined;

  constructor(private readonly pool: ChunkPool) {}

  /** A chunk with room for `bytes` at its `used`, which the caller must release. */
  reserve(bytes: number): Chunk {
    if (bytes > this.pool.chunkBytes / 4) return this.pool.takeExactly(bytes);
    if (this.current === undefined || this.current.used + bytes > this.current.bytes.length) {
      this.current?.release();
      this.current = this.pool.take();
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

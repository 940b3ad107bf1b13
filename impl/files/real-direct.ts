/** Direct (`O_DIRECT`) writes. On a fast disk, the page cache costs more than the write itself. */
import * as fs from "node:fs";
import { ignore } from "../errors.js";
import { view } from "../format/bytes.js";
import { PAGE_BYTES } from "./disk.js";
import type { Edge } from "./real-edge.js";
import { onPool } from "./real-pool.js";
import { after, bytesIn, isZeros } from "./transfer.js";

// `@types/node` does not declare it; only the DOM types do.
declare const WebAssembly: { Memory: new (pages: { initial: number }) => { buffer: ArrayBuffer } };

const { O_RDWR, O_DSYNC, O_DIRECT } = fs.constants;
const WASM_PAGE_BYTES = 64 * 2 ** 10;
export const MOST_SMALL_WRITE_BYTES: number = 384 * 2 ** 10;
const SMALL_STAGE_BYTES = MOST_SMALL_WRITE_BYTES + WASM_PAGE_BYTES;
const PIECE_BYTES = 2 ** 20;
// Each piece in flight takes one of the thread pool's four threads.
const MOST_PIECES = 3;

/** Page-aligned buffers, as direct writes need. WebAssembly memory is the only such memory that Node offers. */
class Stages {
  private readonly memory = new WebAssembly.Memory({
    initial: (SMALL_STAGE_BYTES + MOST_PIECES * PIECE_BYTES) / WASM_PAGE_BYTES,
  });
  readonly small = Buffer.from(this.memory.buffer, 0, SMALL_STAGE_BYTES);
  /** For writes on the thread pool. */
  readonly free: Buffer[] = Array.from({ length: MOST_PIECES }, (_, nth) =>
    Buffer.from(this.memory.buffer, SMALL_STAGE_BYTES + nth * PIECE_BYTES, PIECE_BYTES),
  );
}

/** Shared by the whole process, and collectable once no file is open for direct writes. */
let shared: WeakRef<Stages> | undefined;

/** The devices on which a direct read has worked. */
const probed = new Set<number>();

/** A second descriptor, for direct writes to a file with no other writer. Each must end on a page boundary. */
export class DirectWriter {
  /** Oldest first. None rejects. */
  private pieces: Promise<void>[] = [];
  /** How much of the write under way has been handed to the pool. */
  private begunBytes = 0;
  private hasFailed = false;

  private constructor(
    private readonly fd: number,
    private readonly stages: Stages,
    private readonly edge: Edge,
  ) {}

  /** Gives `null` if the system refuses, or if the path no longer leads to the file of `edge`. */
  static open(path: string, edge: Edge, { syncs }: { readonly syncs: boolean }): DirectWriter | null {
    let fd: number | undefined;
    try {
      const stages = shared?.deref() ?? new Stages();
      shared = new WeakRef(stages);
      fd = fs.openSync(path, O_RDWR | O_DIRECT | (syncs ? O_DSYNC : 0));
      const [direct, usual] = [fs.fstatSync(fd), fs.fstatSync(edge.usualFd)];
      // Some mounts accept `O_DIRECT` but refuse this alignment, so test it with a read.
      if (!probed.has(direct.dev) && fs.readSync(fd, stages.small, 0, PAGE_BYTES, 0) > 0) probed.add(direct.dev);
      if (direct.dev === usual.dev && direct.ino === usual.ino) return new DirectWriter(fd, stages, edge);
    } catch {
      // Fall back to the ordinary descriptor, which is only a little slower.
    }
    if (fd !== undefined) fs.close(fd, ignore);
    return null;
  }

  get hasBegun(): boolean {
    return this.begunBytes > 0;
  }

  /** For a small write, on the calling thread. Gives the bytes of `buffers` that were written, which may be none. */
  writeHere(buffers: readonly Uint8Array[], position: number): number {
    const { small } = this.stages;
    const lead = position % PAGE_BYTES;
    const staged = this.stage(small, buffers, position);
    let written = 0;
    try {
      written = fs.writeSync(this.fd, small, 0, staged, position - lead);
    } finally {
      if (written < staged) this.edge.forget();
    }
    return Math.max(written - lead, 0);
  }

  /** Starts a piece for each free stage. `buffers` is the write so far; `isWhole` says that it is complete. */
  begin(buffers: readonly Uint8Array[], position: number, isWhole: boolean): void {
    const { free } = this.stages;
    const lastStart = bytesIn(buffers) - (isWhole ? 1 : PIECE_BYTES);
    while (this.begunBytes <= lastStart && free.length > 0 && !this.hasFailed) {
      const start = position + this.begunBytes;
      const lead = start % PAGE_BYTES;
      const staged = this.stage(free.at(-1) as Buffer, after(buffers, this.begunBytes), start);
      this.begunBytes += staged - lead;
      this.pieces.push(this.writePiece(free.pop() as Buffer, staged, start - lead));
    }
  }

  /**
   * Writes in pieces, so that the disk is busy with one while the next is copied. Gives whether all was written. If
   * not, any of it may have been.
   */
  async writeOnPool(buffers: readonly Uint8Array[], position: number): Promise<boolean> {
    try {
      for (this.begin(buffers, position, true); this.pieces.length > 0; this.begin(buffers, position, true)) {
        await this.pieces.shift();
      }
      return this.begunBytes === bytesIn(buffers) && !this.hasFailed;
    } finally {
      await this.end();
    }
  }

  /** Waits for the pieces in flight, and forgets the write under way. */
  async end(): Promise<void> {
    while (this.pieces.length > 0) await this.pieces.shift();
    this.begunBytes = 0;
    this.hasFailed = false;
  }

  async close(): Promise<void> {
    await this.end();
    await onPool((done) => fs.close(this.fd, done));
  }

  /** Fills `stage` with the first page's bytes before `position`, then with what fits of `buffers`. Gives the total. */
  private stage(stage: Buffer, buffers: readonly Uint8Array[], position: number): number {
    let filled = position % PAGE_BYTES;
    const page = position - filled;
    if (filled > 0) this.edge.copyTo(stage, page);
    let paddingStart = filled;
    for (let index = 0; index < buffers.length && filled < stage.length; index++) {
      const buffer = buffers[index] as Uint8Array;
      const bytes = Math.min(buffer.length, stage.length - filled);
      stage.set(bytes === buffer.length ? buffer : view(buffer, 0, bytes), filled);
      filled += bytes;
      if (!isZeros(buffer)) paddingStart = filled;
    }
    const edgeStart = Math.min(paddingStart - (paddingStart % PAGE_BYTES), filled - PAGE_BYTES);
    this.edge.keep(view(stage, edgeStart, edgeStart + PAGE_BYTES), page + edgeStart);
    return filled;
  }

  private writePiece(stage: Buffer, bytes: number, position: number): Promise<void> {
    return new Promise((resolve) => {
      fs.write(this.fd, stage, 0, bytes, position, (error, written) => {
        this.hasFailed ||= error !== null || written < bytes;
        this.stages.free.push(stage);
        resolve();
      });
    });
  }
}

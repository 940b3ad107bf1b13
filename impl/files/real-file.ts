import * as fs from "node:fs";
import { ignore } from "../errors.js";
import { type DiskFile, type OpenOptions, PAGE_BYTES } from "./disk.js";
import { realClock } from "./real-clock.js";
import { type Device, SYNCS_DIRECT_WRITES } from "./real-device.js";
import { DirectWriter, MOST_SMALL_WRITE_BYTES } from "./real-direct.js";
import { Edge } from "./real-edge.js";
import { onPool } from "./real-pool.js";
import { bytesIn } from "./transfer.js";

// Directly written data must later be read from the disk. That is worth it for small writes, whose cost is mostly
// fixed, and for writes over this size, for which the cache is slow to allocate pages.
const MOST_CACHED_BYTES = 2 * 2 ** 20;
const BYTE = Buffer.alloc(1);
const START_BYTES = 16;

/**
 * Uses plain descriptors and callbacks, which cost less per call than `FileHandle`. On a quick disk, the thread pool
 * and the page cache are much of a write's cost, so small writes run on this thread, and durable ones use direct I/O.
 */
export class RealFile implements DiskFile {
  private readonly writesThrough: boolean;
  /** For small writes and large ones. Each is `undefined` until it is first needed, and `null` if it is unavailable. */
  private small: DirectWriter | null | undefined;
  private large: DirectWriter | null | undefined;
  private readonly edge: Edge;
  private wasLarge = false;
  /** What `beginsWithZeros` reads into. */
  private start: Buffer | undefined;
  /** Where the last write ended. */
  private writtenTo = 0;
  /** How long the file was last known to be, or 0. */
  private sizeBytes = 0;

  constructor(
    private readonly fd: number,
    private readonly path: string,
    private readonly device: Device,
    { writeThrough = false, isSoleWriter = false }: OpenOptions,
    private readonly hasDsync: boolean,
  ) {
    this.writesThrough = writeThrough;
    this.edge = new Edge(fd);
    if (writeThrough && isSoleWriter && device.isExt4OrXfs) this.sizeBytes = sizeOf(fd);
    else this.small = this.large = null;
  }

  read(buffers: readonly Uint8Array[], position: number): Promise<number> {
    return onPool((done) => fs.readv(this.fd, buffers, position, done));
  }

  write(buffers: readonly Uint8Array[], position: number): Promise<number> {
    if (this.writesThrough && !this.hasDsync) {
      return this.writeCached(buffers, position).then((written) => this.sync().then(() => written));
    }
    const bytes = bytesIn(buffers);
    this.writtenTo = position + bytes;
    this.sizeBytes = Math.max(this.sizeBytes, this.writtenTo);
    this.wasLarge = bytes > MOST_CACHED_BYTES;
    const { pace } = this.device;
    const startMs = realClock.now();
    if (bytes > MOST_SMALL_WRITE_BYTES) return this.writeLarge(buffers, position, startMs);
    if (!pace.isQuickAt(startMs)) return this.writeSmall(buffers, position, startMs);
    try {
      return Promise.resolve(this.writeHere(buffers, position));
    } catch (error) {
      return Promise.reject(error);
    } finally {
      pace.note(startMs, bytes, this.writesThrough, true);
    }
  }

  writeAhead(buffers: readonly Uint8Array[], position: number): void {
    try {
      if (this.wasLarge || bytesIn(buffers) > MOST_CACHED_BYTES) this.openLarge()?.begin(buffers, position, false);
    } catch {
      // The `write` that follows will report any real failure.
    }
  }

  sync(): Promise<void> {
    return onPool((done) => fs.fdatasync(this.fd, done));
  }

  async truncate(bytes: number): Promise<void> {
    if (this.large?.hasBegun) await this.large.end();
    this.edge.forget();
    this.sizeBytes = bytes;
    await onPool((done) => fs.ftruncate(this.fd, bytes, done));
  }

  async size(): Promise<number> {
    return (await onPool<fs.Stats>((done) => fs.fstat(this.fd, done))).size;
  }

  /** Reads the last byte, because a `stat` would make the next write update the file's times: a second disk write. */
  surelyHolds(leastBytes: number): boolean {
    const { sizeBytes } = this;
    // Give up if the read could block this thread: the last page was just written and is uncached, or the disk is slow.
    if (sizeBytes < leastBytes || this.writtenTo > sizeBytes - PAGE_BYTES || !this.device.pace.isQuick) return false;
    try {
      return fs.readSync(this.fd, BYTE, 0, 1, sizeBytes - 1) === 1;
    } catch {
      return false;
    }
  }

  beginsWithZeros(): boolean | Promise<boolean> {
    const isUnread = this.start === undefined;
    this.start ??= Buffer.allocUnsafeSlow(START_BYTES);
    const { start } = this;
    // Only the first read may have to wait for the disk.
    if (isUnread) return this.read([start], 0).then((found) => areZeros(start, found));
    return areZeros(start, fs.readSync(this.fd, start, 0, START_BYTES, 0));
  }

  async close(): Promise<void> {
    const { small, large } = this;
    this.small = this.large = null;
    this.sizeBytes = 0;
    await Promise.all([onPool((done) => fs.close(this.fd, done)), small?.close(), large?.close()]);
  }

  private openLarge(): DirectWriter | null {
    if (!this.device.pace.isFast && !this.large?.hasBegun) return null;
    if (this.large === undefined) this.large = DirectWriter.open(this.path, this.edge, { syncs: false });
    return this.large;
  }

  private writeHere(buffers: readonly Uint8Array[], position: number): number {
    if (SYNCS_DIRECT_WRITES && this.writtenTo % PAGE_BYTES === 0) {
      if (this.small === undefined) this.small = DirectWriter.open(this.path, this.edge, { syncs: true });
      const written = this.small?.writeHere(buffers, position);
      if (written) return written;
    }
    this.edge.forget();
    return fs.writevSync(this.fd, buffers, position);
  }

  /** For a small write while the disk may be slow. It is direct only if that needs no read on this thread. */
  private async writeSmall(buffers: readonly Uint8Array[], position: number, startMs: number): Promise<number> {
    const { small, writtenTo, device } = this;
    const mayBeDirect = writtenTo % PAGE_BYTES === 0 && this.edge.covers(position) && device.pace.isFast;
    const wasDirect = mayBeDirect && (await small?.writeOnPool(buffers, position));
    const written = wasDirect ? writtenTo - position : await this.writeCached(buffers, position);
    if (this.writesThrough) device.pace.note(startMs, written, true, false);
    return written;
  }

  /** The pieces of a direct write share one sync. */
  private async writeLarge(buffers: readonly Uint8Array[], position: number, startMs: number): Promise<number> {
    const { writtenTo } = this;
    if (writtenTo % PAGE_BYTES !== 0) await this.large?.end();
    const mayBeDirect = writtenTo % PAGE_BYTES === 0 && (this.wasLarge || this.large?.hasBegun);
    const wasDirect = mayBeDirect && (await this.openLarge()?.writeOnPool(buffers, position).catch(ignore));
    if (wasDirect) await this.sync();
    const written = wasDirect ? writtenTo - position : await this.writeCached(buffers, position);
    if (this.writesThrough) this.device.pace.noteLarge(startMs, written);
    return written;
  }

  /** Also for a direct write that failed: this one gives the error, or writes as much as fits. */
  private writeCached(buffers: readonly Uint8Array[], position: number): Promise<number> {
    this.edge.forget();
    return onPool((done) => fs.writev(this.fd, buffers, position, done));
  }
}

function areZeros(bytes: Buffer, count: number): boolean {
  for (let at = 0; at < count; at++) if (bytes[at] !== 0) return false;
  return true;
}

function sizeOf(fd: number): number {
  try {
    return fs.fstatSync(fd).size;
  } catch {
    return 0;
  }
}

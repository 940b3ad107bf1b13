import * as fs from "node:fs";
import { promisify } from "node:util";
import { type DiskFile, type OpenOptions, PAGE_BYTES } from "./disk.js";
import { realClock } from "./real-clock.js";
import type { Device } from "./real-device.js";
import { DirectWriter, MOST_SMALL_WRITE_BYTES } from "./real-direct.js";
import { Place } from "./real-place.js";

// What skips the cache must later be read from the disk. That pays for a short write, most of whose cost is fixed, and
// for a very long one, for which the cache is slow to find pages.
const CACHED_BYTES = { least: 128 * 2 ** 10, most: 2 * 2 ** 20 };

type Transfer = typeof fs.readv | typeof fs.writev;

/**
 * Plain descriptors and callbacks cost less per call than `FileHandle`. While the disk is quick, the trip to the thread
 * pool and the page cache are much of a write's cost: so small writes are made on this thread, and durable ones directly.
 */
export class RealFile implements DiskFile {
  private readonly writesThrough: boolean;
  private mayOpenDirect: boolean;
  private direct: DirectWriter | undefined;
  private lastWriteBytes = Number.POSITIVE_INFINITY;
  private place: Place | undefined;

  constructor(
    private readonly fd: number,
    private readonly path: string,
    private readonly device: Device,
    { writeThrough = false, isSoleWriter = false }: OpenOptions,
    private readonly hasDsync: boolean,
  ) {
    this.writesThrough = writeThrough;
    this.mayOpenDirect = writeThrough && isSoleWriter && device.allowsDirect;
    if (this.mayOpenDirect) this.place = new Place(fd, path);
  }

  read(buffers: readonly Uint8Array[], position: number): Promise<number> {
    return this.onPool(fs.readv, buffers, position);
  }

  write(buffers: readonly Uint8Array[], position: number): Promise<number> {
    if (this.writesThrough && !this.hasDsync) {
      return this.onPool(fs.writev, buffers, position).then((written) => this.sync().then(() => written));
    }
    let bytes = 0;
    for (const { length } of buffers) bytes += length;
    this.place?.noteWrite(position + bytes);
    const isSmall = bytes <= MOST_SMALL_WRITE_BYTES;
    const pace = isSmall ? this.device.smallWrites : this.device.largeWrites;
    const startMs = realClock.now();
    const isQuick = pace.isQuickAt(startMs);
    const direct = this.skipsCache(bytes, position) && isQuick ? this.openDirect() : undefined;
    if (!isQuick || !isSmall) {
      return this.writeOnPool(buffers, position, direct).then((written) => {
        if (this.writesThrough) pace.note(startMs, written, true, false);
        return written;
      });
    }
    try {
      return Promise.resolve(direct?.writeSmall(buffers, position) || this.writeHere(buffers, position));
    } catch (error) {
      return Promise.reject(error);
    } finally {
      pace.note(startMs, bytes, this.writesThrough, true);
    }
  }

  sync(): Promise<void> {
    return promisify(fs.fdatasync)(this.fd);
  }

  truncate(bytes: number): Promise<void> {
    this.direct?.forgetEdge();
    this.place?.noteSize(bytes);
    return promisify(fs.ftruncate)(this.fd, bytes);
  }

  async size(): Promise<number> {
    return (await promisify(fs.fstat)(this.fd)).size;
  }

  isSurelyInPlace(leastBytes: number): boolean {
    // The look may read a page, on this thread.
    return this.place !== undefined && this.device.smallWrites.isQuick && this.place.isSure(leastBytes);
  }

  async close(): Promise<void> {
    const { direct } = this;
    this.direct = undefined;
    this.place = undefined;
    this.mayOpenDirect = false;
    await Promise.all([promisify(fs.close)(this.fd), direct?.close()]);
  }

  private skipsCache(bytes: number, position: number): boolean {
    // One longer write among short ones is mostly padding, which nobody reads.
    const isShort = Math.min(bytes, this.lastWriteBytes) < CACHED_BYTES.least;
    this.lastWriteBytes = bytes;
    return (isShort || bytes > CACHED_BYTES.most) && (position + bytes) % PAGE_BYTES === 0;
  }

  private openDirect(): DirectWriter | undefined {
    if (this.mayOpenDirect) this.direct = DirectWriter.open(this.path, this.fd);
    this.mayOpenDirect = false;
    return this.direct;
  }

  private writeHere(buffers: readonly Uint8Array[], position: number): number {
    this.direct?.forgetEdge();
    return fs.writevSync(this.fd, buffers, position);
  }

  private async writeOnPool(buffers: readonly Uint8Array[], position: number, direct?: DirectWriter): Promise<number> {
    const written = direct?.takesLarge ? await direct.writeLarge(buffers, position) : 0;
    if (written > 0) return written;
    this.direct?.forgetEdge();
    return this.onPool(fs.writev, buffers, position);
  }

  private onPool(transfer: Transfer, buffers: readonly Uint8Array[], position: number): Promise<number> {
    return new Promise((resolve, reject) => {
      transfer(this.fd, buffers, position, (error, bytes) => (error ? reject(error) : resolve(bytes)));
    });
  }
}

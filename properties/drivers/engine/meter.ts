import type { Disk, DiskFile, OpenOptions } from "../../../impl/index.js";
import { FAULTS } from "../../promises/faults.js";
import { type Io, NO_IO } from "../../promises/observation.js";
import { requireAtMost } from "../../promises/violation.js";
import { TRACE_LIMITS } from "../../trace/schema.js";
import { TAG, TAGGED_BYTES } from "./bodies.js";

const SAMPLE_BYTES = 2048;
/** More than a trace has steps, so that no number of waiting fetches reaches it. */
const MOST_TIMERS_IN_A_ROW = 2 * TRACE_LIMITS.steps;

const nothingLive = () => ({ transfers: 0, timers: 0, timersKeepingAlive: 0, files: 0, mostFiles: 0 });

export function ioSince(before: Io, now: Io): Io {
  return {
    operations: now.operations - before.operations,
    reads: now.reads - before.reads,
    bytesAsked: now.bytesAsked - before.bytesAsked,
    writes: now.writes - before.writes,
    syncs: now.syncs - before.syncs,
    fileChanges: now.fileChanges - before.fileChanges,
    rewrites: now.rewrites - before.rewrites,
    writesAhead: now.writesAhead - before.writesAhead,
    staleOverwrites: now.staleOverwrites - before.staleOverwrites,
    timersFired: now.timersFired - before.timersFired,
  };
}

/**
 * Counts I/O at the disk interface, so that no cost check relies on the engine's own stats. It does not know the file
 * format.
 */
export class Meter {
  readonly io = { ...NO_IO };
  /** What the process that owns the queue has open or in flight now. */
  live = nothingLive();
  /** The start of a recent write that held a body. */
  sample: Buffer | undefined;
  private placeOfBody: Map<number, { path: string; offset: number }> | undefined = new Map();
  private readonly bodiesAt = new Map<string, "own" | "stale" | "reused">();
  private timersInARow = 0;

  /** Called whenever the disk falls idle. */
  noteIdle(): void {
    this.requireNoSpin();
    this.timersInARow = 0;
  }

  /**
   * Stops counting rewrites. Needed once a body holds a copy of another, which would look like a second write of it.
   */
  stopFindingBodies(): void {
    this.placeOfBody = undefined;
  }

  /** Whether the file was renamed with bodies in it, and has been written to since. */
  readonly isReused = (path: string): boolean => this.bodiesAt.get(path) === "reused";

  /** Meters a new process. */
  watch(disk: Disk, isOwner = true): Disk {
    const live = nothingLive();
    if (isOwner) this.live = live;
    const count = <T>(promise: Promise<T>, kind?: keyof Io): Promise<T> => {
      if (kind !== undefined) this.io[kind]++;
      this.io.operations++;
      // A new promise, since watching the disk's own would hide a rejection that the engine leaves unhandled.
      return promise.then();
    };
    const transfer = <T>(promise: Promise<T>, kind: keyof Io): Promise<T> => {
      live.transfers++;
      this.io[kind]++;
      this.io.operations++;
      return promise.then(
        (value) => {
          live.transfers--;
          return value;
        },
        (error: unknown) => {
          live.transfers--;
          throw error;
        },
      );
    };
    const watchFile = (file: DiskFile, path: string, { writeThrough }: OpenOptions): DiskFile => ({
      read: (buffers, position) => {
        for (const { length } of buffers) this.io.bytesAsked += length;
        return transfer(file.read(buffers, position), "reads");
      },
      write: (buffers, position) => {
        if (this.bodiesAt.get(path) === "stale") {
          this.bodiesAt.set(path, "reused");
          this.io.staleOverwrites++;
        }
        this.findBodies(buffers, path, position);
        if (writeThrough) this.io.syncs++;
        return transfer(file.write(buffers, position), "writes");
      },
      writeAhead: (buffers, position) => {
        this.io.writesAhead++;
        file.writeAhead?.(buffers, position);
      },
      sync: () => transfer(file.sync(), "syncs"),
      truncate: (bytes) => transfer(file.truncate(bytes), "fileChanges"),
      size: () => count(file.size()),
      close: () => count(file.close().finally(() => live.files--)),
    });
    return {
      open: (path, options) => {
        if (options.mode === "create") this.io.fileChanges++;
        return count(disk.open(path, options)).then((file) => {
          live.mostFiles = Math.max(live.mostFiles, ++live.files);
          return watchFile(file, path, options);
        });
      },
      rename: (from, to) => {
        if (this.bodiesAt.delete(from)) this.bodiesAt.set(to, "stale");
        return count(disk.rename(from, to), "fileChanges");
      },
      remove: (path) => count(disk.remove(path), "fileChanges"),
      list: (path) => count(disk.list(path)),
      makeDirectory: (path) => count(disk.makeDirectory(path)),
      syncDirectory: (path) => transfer(disk.syncDirectory(path), "syncs"),
      lock: (path) => count(disk.lock(path)),
      identify: disk.identify && ((path) => disk.identify?.(path)),
      defer: (callback) => disk.defer(callback),
      random: () => disk.random(),
      now: () => disk.now(),
      wallClock: () => disk.wallClock?.() ?? Date.now(),
      after: (delayMs, callback, options) => {
        const keepsAlive = Number(options?.keepsAlive ?? true);
        this.timersInARow++;
        this.requireNoSpin();
        let isLive = true;
        const end = (): void => {
          if (!isLive) return;
          live.timers--;
          live.timersKeepingAlive -= keepsAlive;
          isLive = false;
        };
        live.timers++;
        live.timersKeepingAlive += keepsAlive;
        const cancel = disk.after(delayMs, () => {
          end();
          this.io.timersFired++;
          this.timersInARow = 0;
          callback();
        });
        return () => {
          end();
          cancel();
        };
      },
    };
  }

  /** An endless loop of promises cannot be interrupted from outside. If it sets timers, this throws inside it. */
  private requireNoSpin(): void {
    requireAtMost(FAULTS.noHang, "timers set in one call", MOST_TIMERS_IN_A_ROW, this.timersInARow);
  }

  private findBodies(buffers: readonly Uint8Array[], path: string, position: number): void {
    let offset = position;
    for (const buffer of buffers) {
      const { length } = buffer;
      const bytes = Buffer.isBuffer(buffer) ? buffer : Buffer.from(buffer.buffer, buffer.byteOffset, length);
      const first = bytes.indexOf(TAG);
      if (first >= 0 && !this.bodiesAt.has(path)) this.bodiesAt.set(path, "own");
      if (first >= 0) this.sample = Buffer.from(bytes.subarray(0, SAMPLE_BYTES));
      for (let at = first; at >= 0 && at + TAGGED_BYTES <= length; at = bytes.indexOf(TAG, at + 1)) {
        const serial = bytes.readUInt32LE(at + TAG.length);
        const place = this.placeOfBody?.get(serial);
        if (place && (place.path !== path || place.offset !== offset + at)) this.io.rewrites++;
        this.placeOfBody?.set(serial, { path, offset: offset + at });
      }
      offset += length;
    }
  }
}

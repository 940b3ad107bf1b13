import { randomInt } from "node:crypto";
import * as fs from "node:fs";
import { mkdir, open, readdir, rename, unlink } from "node:fs/promises";
import { promisify } from "node:util";
import type { Disk, DiskFile, OpenOptions, TimerOptions } from "./disk.js";
import { lockFile } from "./real-lock.js";

const { O_RDONLY, O_RDWR, O_CREAT, O_TRUNC, O_DSYNC } = fs.constants;
const FLAGS = { read: O_RDONLY, update: O_RDWR, create: O_RDWR | O_CREAT | O_TRUNC };
const PRIVATE_FILE = 0o600;
const PRIVATE_DIRECTORY = 0o700;
// O_DSYNC saves a trip to the thread pool, but only on Linux does it reach the medium.
const HAS_DSYNC = process.platform === "linux";

// Plain descriptors and callbacks cost less per call than `FileHandle`.
class RealFile implements DiskFile {
  constructor(
    private readonly fd: number,
    private readonly syncsAfterWrite: boolean,
  ) {}

  read(buffers: readonly Uint8Array[], position: number): Promise<number> {
    return this.transfer(fs.readv, buffers, position);
  }

  write(buffers: readonly Uint8Array[], position: number): Promise<number> {
    const written = this.transfer(fs.writev, buffers, position);
    return this.syncsAfterWrite ? written.then((bytes) => this.sync().then(() => bytes)) : written;
  }

  sync(): Promise<void> {
    return promisify(fs.fdatasync)(this.fd);
  }

  truncate(bytes: number): Promise<void> {
    return promisify(fs.ftruncate)(this.fd, bytes);
  }

  async size(): Promise<number> {
    return (await promisify(fs.fstat)(this.fd)).size;
  }

  close(): Promise<void> {
    return promisify(fs.close)(this.fd);
  }

  private transfer(
    call: (fd: number, buffers: readonly Uint8Array[], at: number, done: (e: Error | null, n: number) => void) => void,
    buffers: readonly Uint8Array[],
    position: number,
  ): Promise<number> {
    return new Promise((resolve, reject) => {
      call(this.fd, buffers, position, (error, bytes) => (error ? reject(error) : resolve(bytes)));
    });
  }
}

export const realDisk: Disk = {
  async open(path: string, { mode, writeThrough = false }: OpenOptions): Promise<DiskFile> {
    const flags = FLAGS[mode] | (writeThrough && HAS_DSYNC ? O_DSYNC : 0);
    return new RealFile(await promisify(fs.open)(path, flags, PRIVATE_FILE), writeThrough && !HAS_DSYNC);
  },
  rename: (from: string, to: string): Promise<void> => rename(from, to),
  remove: (path: string): Promise<void> => unlink(path),
  list: (directory: string): Promise<string[]> => readdir(directory),
  makeDirectory: (path: string): Promise<string | undefined> =>
    mkdir(path, { recursive: true, mode: PRIVATE_DIRECTORY }),

  async syncDirectory(path: string): Promise<void> {
    if (process.platform === "win32") return;
    const directory = await open(path, O_RDONLY);
    await directory.sync().finally(() => directory.close());
  },

  lock: lockFile,

  identify(path: string): string | undefined {
    const stats = fs.statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats && `${stats.dev}:${stats.ino}`;
  },

  defer(callback: () => void): void {
    setImmediate(callback);
  },

  after(delayMs: number, callback: () => void, { keepsAlive = true }: TimerOptions = {}): () => void {
    const timer = setTimeout(callback, delayMs);
    if (!keepsAlive) timer.unref();
    return () => clearTimeout(timer);
  },

  now: (): number => performance.now(),
  random: (): number => randomInt(2 ** 32),
};

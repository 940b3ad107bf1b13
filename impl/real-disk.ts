import { randomInt } from "node:crypto";
import * as fs from "node:fs";
import { mkdir, open, readdir, rename, unlink } from "node:fs/promises";
import { createRequire } from "node:module";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import type { Disk, DiskFile, DiskLock, OpenOptions } from "./disk.js";

const { O_RDONLY, O_RDWR, O_CREAT, O_TRUNC, O_DSYNC } = fs.constants;
const FLAGS = { read: O_RDONLY, update: O_RDWR, create: O_RDWR | O_CREAT | O_TRUNC };
const PRIVATE_FILE = 0o600;
const PRIVATE_DIRECTORY = 0o700;
// O_DSYNC saves a trip to the thread pool, but only on Linux does it reach the medium.
const HAS_DSYNC = process.platform === "linux";
// An inspection holds the lock for an instant, which must not turn an opener away.
const LOCK_RETRIES = 10;
const LOCK_RETRY_MS = 5;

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

function loadTryLock(): (fd: number) => boolean {
  try {
    return createRequire(import.meta.url)("fs-native-extensions").tryLock;
  } catch (cause) {
    throw new Error("the file lock of fs-native-extensions does not load here; on Linux it needs glibc", { cause });
  }
}

/** Opens the file afresh, since a lock on one that has been replaced keeps no one out. */
async function lockOnce(path: string): Promise<DiskLock | undefined> {
  const tryLock = loadTryLock();
  // Not a `FileHandle`, which would drop the lock whenever the collector found it unreferenced.
  const fd = await promisify(fs.open)(path, O_RDWR | O_CREAT, PRIVATE_FILE);
  const release = (): Promise<void> => promisify(fs.close)(fd);
  let locked = false;
  try {
    locked = tryLock(fd);
  } finally {
    if (!locked) await release();
  }
  return locked ? { release } : undefined;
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

  async lock(path: string): Promise<DiskLock | undefined> {
    for (let retries = LOCK_RETRIES; ; retries--) {
      const lock = await lockOnce(path);
      if (lock !== undefined || retries === 0) return lock;
      await delay(LOCK_RETRY_MS);
    }
  },

  defer(callback: () => void): void {
    setImmediate(callback);
  },

  after(delayMs: number, callback: () => void): () => void {
    const timer = setTimeout(callback, delayMs);
    return () => clearTimeout(timer);
  },

  now: (): number => performance.now(),
  random: (): number => randomInt(2 ** 32),
};

import * as fs from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { promisify } from "node:util";
import type { DiskLock } from "./disk.js";
import { loadTryLock } from "./lock-addon.js";

const { O_RDWR, O_CREAT } = fs.constants;
const PRIVATE_FILE = 0o600;
// An inspection holds the lock for an instant, which must not turn an opener away.
const LOCK_RETRIES = 10;
const LOCK_RETRY_MS = 5;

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

export async function lockFile(path: string): Promise<DiskLock | undefined> {
  for (let retries = LOCK_RETRIES; ; retries--) {
    const lock = await lockOnce(path);
    if (lock !== undefined || retries === 0) return lock;
    await delay(LOCK_RETRY_MS);
  }
}

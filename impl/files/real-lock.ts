import * as fs from "node:fs";
import type { DiskLock, LockOptions } from "./disk.js";
import { loadTryLock } from "./lock-addon.js";
import { realClock } from "./real-clock.js";
import { openPrivate } from "./real-owner.js";
import { onPool } from "./real-pool.js";

const { O_RDONLY, O_RDWR, O_CREAT } = fs.constants;
// An inspection holds the lock briefly, so an open retries before it gives up.
const LOCK_RETRIES = 10;
const LOCK_RETRY_MS = 5;

/** Opens the file at each try, because a lock on a file that has since been replaced keeps no one out. */
async function lockOnce(path: string, isProbe: boolean): Promise<DiskLock | undefined> {
  const tryLock = loadTryLock();
  // Not a `FileHandle`, which would be closed, and so unlocked, if it were garbage-collected.
  const fd = await openPrivate(path, isProbe ? O_RDONLY : O_RDWR | O_CREAT);
  const release = (): Promise<void> => onPool((done) => fs.close(fd, done));
  let locked = false;
  try {
    locked = tryLock(fd, { shared: isProbe });
  } finally {
    if (!locked) await release();
  }
  return locked ? { release } : undefined;
}

export async function lockFile(path: string, { isProbe = false }: LockOptions = {}): Promise<DiskLock | undefined> {
  for (let retries = isProbe ? 0 : LOCK_RETRIES; ; retries--) {
    const lock = await lockOnce(path, isProbe);
    if (lock !== undefined || retries === 0) return lock;
    await new Promise<void>((resolve) => realClock.after(LOCK_RETRY_MS, resolve));
  }
}

/** Tracks, for each device that holds a queue, how fast recent writes were and whether direct I/O is safe. */
import { fstatSync, type Stats } from "node:fs";
import { statfs } from "node:fs/promises";
import { release } from "node:os";
import { realClock } from "./real-clock.js";

// A quick write takes no longer than a few trips to the thread pool, plus its bytes at about 700 MB/s.
const QUICK_MS = 0.2;
const QUICK_MS_PER_BYTE = 1.5 / 2 ** 20;
// A smaller overrun may be a wait for the CPU, and not a slow disk.
const SLOW_OVERRUN_MS = 0.4;
const LEAST_DEBT_MS = 1;
const MOST_DEBT_MS = 200;
const DEBT_PER_STALLED_MS = 2;
const REMEMBERED_MS = 1000;
const FAST_FOR_MS = 60_000;
const EXT4_AND_XFS = [0xef53, 0x58465342];
const SETTLING_MS = 2;

const isKernelFrom = (version: string): boolean => release().localeCompare(version, "en", { numeric: true }) >= 0;
const HAS_EXACT_TIMES = isKernelFrom("6.13");
/** Before Linux 6.7, ext4 could end a direct `O_DSYNC` write before the file's new length was durable. */
export const SYNCS_DIRECT_WRITES: boolean = isKernelFrom("6.7");

/** Whether durable writes have lately been quick. One slow write ends that, until enough quick ones have followed. */
export class Pace {
  /** Writes count as quick while this is 0 or less. Each adds its overrun, or subtracts the time it had to spare. */
  private debtMs = LEAST_DEBT_MS;
  private notedAtMs = 0;
  private quickAtMs = Number.NEGATIVE_INFINITY;

  get isQuick(): boolean {
    return this.debtMs <= 0;
  }

  /** A device with no recent write counts as slow. */
  isQuickAt(nowMs: number): boolean {
    return this.isQuick && nowMs - this.notedAtMs <= REMEMBERED_MS;
  }

  /**
   * Whether any durable write of the last minute was quick. Only then are writes direct: what skips the page cache must
   * later be read from the disk, and on a slow one that costs far more than the cache does.
   */
  get isFast(): boolean {
    return realClock.now() - this.quickAtMs <= FAST_FOR_MS;
  }

  /** Records a write that has just ended. One that was not durable can show a slow disk, but not a quick one. */
  note(startMs: number, bytes: number, wasDurable: boolean, heldUpThread: boolean): void {
    if (startMs - this.notedAtMs > REMEMBERED_MS) this.debtMs = Math.max(this.debtMs, LEAST_DEBT_MS);
    this.notedAtMs = realClock.now();
    const tookMs = this.notedAtMs - startMs;
    const overrunMs = overrunOf(tookMs, bytes);
    if (wasDurable && overrunMs <= 0) this.quickAtMs = this.notedAtMs;
    if (overrunMs > SLOW_OVERRUN_MS) {
      const penaltyMs = heldUpThread ? Math.min(DEBT_PER_STALLED_MS * tookMs, MOST_DEBT_MS) : 0;
      this.debtMs = Math.max(this.debtMs, LEAST_DEBT_MS, penaltyMs);
    } else if (wasDurable) {
      const most = Math.max(this.debtMs, LEAST_DEBT_MS);
      this.debtMs = Math.min(Math.max(this.debtMs + overrunMs, -LEAST_DEBT_MS), most);
    }
  }

  /** Like `note`, for a large durable write. It leaves `isQuick` alone, since its transfer time hides a slow sync. */
  noteLarge(startMs: number, bytes: number): void {
    const nowMs = realClock.now();
    if (overrunOf(nowMs - startMs, bytes) <= 0) this.quickAtMs = nowMs;
  }
}

function overrunOf(tookMs: number, bytes: number): number {
  return tookMs - QUICK_MS - bytes * QUICK_MS_PER_BYTE;
}

export interface Device {
  readonly pace: Pace;
  /** On these file systems, cached reads see what direct writes wrote. */
  readonly isExt4OrXfs: boolean;
}

const devices = new Map<number, Device>();

/**
 * Implements `Disk.versionOf` where every change is sure to alter `ctimeMs`. That needs Linux 6.13, where a change
 * after a `stat` gets a fine-grained time, and an inode that stores more than whole seconds (old ext4 ones do not).
 */
export function versionFrom({ dev, ino, ctimeMs }: Stats): string | undefined {
  if (!HAS_EXACT_TIMES || ctimeMs % 1000 === 0 || devices.get(dev)?.isExt4OrXfs !== true) return undefined;
  // A rename sets the ctime before the new name is visible, and may stall in between. So a very recent ctime gives no
  // version, and the version changes, forcing a new check, each time the ctime's age quadruples.
  const ageMs = Date.now() - ctimeMs;
  return ageMs < SETTLING_MS ? undefined : `${dev}:${ino}:${ctimeMs}:${Math.clz32(ageMs) >> 1}`;
}

/** Never rejects. */
export async function deviceOf(fd: number, path: string): Promise<Device> {
  const device = { pace: new Pace(), isExt4OrXfs: false };
  try {
    const { dev } = fstatSync(fd);
    const known = devices.get(dev);
    if (known !== undefined) return known;
    device.isExt4OrXfs = process.platform === "linux" && EXT4_AND_XFS.includes((await statfs(path)).type);
    devices.set(dev, device);
  } catch {
    // Use the defaults: a slow device, with no direct I/O.
  }
  return device;
}

/** What is known of each device that holds a queue: how quick it has lately been, and whether its cache can be skipped. */
import { fstatSync, type Stats } from "node:fs";
import { statfs } from "node:fs/promises";
import { release } from "node:os";
import { realClock } from "./real-clock.js";

// A few trips to the thread pool, and the bytes at about 700 MB a second.
const QUICK_MS = 0.2;
const QUICK_MS_PER_BYTE = 1.5 / 2 ** 20;
// A write that overruns by less may only have waited for a processor.
const SLOW_OVERRUN_MS = 0.4;
const LEAST_PROBATION_MS = 1;
const MOST_PROBATION_MS = 200;
const PROBATION_PER_STALLED_MS = 2;
const REMEMBERED_MS = 1000;
const EXT4_AND_XFS = [0xef53, 0x58465342];
const SETTLING_MS = 2;

const isKernelFrom = (version: string): boolean => release().localeCompare(version, "en", { numeric: true }) >= 0;
const HAS_EXACT_TIMES = isKernelFrom("6.13");
/** Before Linux 6.7, ext4 could end a direct `O_DSYNC` write before the file's new length was durable. */
export const SYNCS_DIRECT_WRITES: boolean = isKernelFrom("6.7");

/** Whether durable writes have lately been quick. One slow write ends that, until enough quick ones have followed. */
export class Pace {
  /** Each write adds what it overran by, or pays off what it had to spare. Below zero it is credit. */
  private probationMs = LEAST_PROBATION_MS;
  private notedAtMs = 0;

  get isQuick(): boolean {
    return this.probationMs <= 0;
  }

  /** What was seen long before counts for nothing. */
  isQuickAt(nowMs: number): boolean {
    if (nowMs - this.notedAtMs > REMEMBERED_MS) this.probationMs = Math.max(this.probationMs, LEAST_PROBATION_MS);
    return this.isQuick;
  }

  /** For a write that has just ended. One that was not durable can only show the disk to be slow. */
  note(startMs: number, bytes: number, wasDurable: boolean, heldUpThread: boolean): void {
    this.notedAtMs = realClock.now();
    const tookMs = this.notedAtMs - startMs;
    const overrunMs = tookMs - QUICK_MS - bytes * QUICK_MS_PER_BYTE;
    if (overrunMs > SLOW_OVERRUN_MS) {
      const penaltyMs = heldUpThread ? Math.min(PROBATION_PER_STALLED_MS * tookMs, MOST_PROBATION_MS) : 0;
      this.probationMs = Math.max(this.probationMs, LEAST_PROBATION_MS, penaltyMs);
    } else if (wasDurable) {
      const most = Math.max(this.probationMs, LEAST_PROBATION_MS);
      this.probationMs = Math.min(Math.max(this.probationMs + overrunMs, -LEAST_PROBATION_MS), most);
    }
  }
}

export interface Device {
  /** Of small writes only, since a large one hides a slow sync. */
  readonly pace: Pace;
  /** If so, reads through the cache see what was written past it. */
  readonly isExt4OrXfs: boolean;
}

const devices = new Map<number, Device>();

/**
 * `Disk.versionOf`, where the next change is sure to show in `ctimeMs`. Since Linux 6.13 a change that follows a `stat`
 * gets a time of its own, not that of the clock's last tick. Old ext4 inodes have room for whole seconds only.
 */
export function versionFrom({ dev, ino, ctimeMs }: Stats): string | undefined {
  if (!HAS_EXACT_TIMES || ctimeMs % 1000 === 0 || devices.get(dev)?.isExt4OrXfs !== true) return undefined;
  // A rename sets the time a moment before the new name can be looked up, and may be held up in between. So a new
  // time is no version yet, and the version changes again whenever the time has grown four times as old.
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
    // The file is then written as on a device that nothing is known of.
  }
  return device;
}

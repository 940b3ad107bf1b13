/** What is known of each device that holds a queue: how quick it has lately been, and whether its cache can be skipped. */
import { fstatSync } from "node:fs";
import { statfs } from "node:fs/promises";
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
// On ext4 and XFS, reads through the cache see what was written past it.
const COHERENT_FILE_SYSTEMS = [0xef53, 0x58465342];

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
  /** Apart, since a large write hides a slow sync. */
  readonly smallWrites: Pace;
  readonly largeWrites: Pace;
  readonly allowsDirect: boolean;
}

const devices = new Map<number, Device>();

/** Never rejects. */
export async function deviceOf(fd: number, path: string): Promise<Device> {
  const device = { smallWrites: new Pace(), largeWrites: new Pace(), allowsDirect: false };
  try {
    const { dev } = fstatSync(fd);
    const known = devices.get(dev);
    if (known !== undefined) return known;
    device.allowsDirect = process.platform === "linux" && COHERENT_FILE_SYSTEMS.includes((await statfs(path)).type);
    devices.set(dev, device);
  } catch {
    // The file is then written as on a device that nothing is known of.
  }
  return device;
}

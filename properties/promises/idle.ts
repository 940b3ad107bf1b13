// A queue that is left alone gives back its descriptors and, once drained, its disk. So a process can keep hundreds.
import { bytesOnDisk } from "./disk.js";
import { isTroubled, messagesIn, type Observation } from "./observation.js";
import { requireAtMost } from "./violation.js";

export const IDLE = {
  descriptors: "Idle: a queue that is left alone keeps one descriptor",
  disk: "Idle: a drained queue that is left alone keeps at most 40 KiB of disk",
} as const;

/** The promise says about two seconds. The third is slack. */
const IDLE_MS = 3000;
const MOST_DRAINED_BYTES = 40 * 2 ** 10;

export function checkIdle(seen: Observation): void {
  const { idleMs, before, stats, waiters, delivered } = seen;
  const wasLeftAlone = waiters + delivered.length === 0 && stats.expired === before.expired && before.delayed === 0;
  if (idleMs < IDLE_MS || !wasLeftAlone || isTroubled(seen.trouble)) return;
  requireAtMost(IDLE.descriptors, "open files and locks", 1, seen.machine.handles().length);
  if (messagesIn(stats) === 0) requireAtMost(IDLE.disk, "bytes on disk", MOST_DRAINED_BYTES, bytesOnDisk(seen));
}

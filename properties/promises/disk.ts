// After a flush, the files take at most twice the live records plus 4 segments. A drained queue accepts publishes again.
import { COSTS } from "../../impl/index.js";
import { spec } from "../../model/index.js";
import { hasCode } from "./faults.js";
import {
  endsFlushed,
  type Goals,
  includes,
  isSound,
  isTroubled,
  messagesIn,
  type Observation,
  publishesIn,
  storedBytes,
} from "./observation.js";
import { requireAtMost, requireEqual, Violation } from "./violation.js";

export const DISK = {
  bound: "Disk: after a flush, at most twice the live records plus 4 segments",
  count: "Disk: diskBytes is the size of the files",
  limit: "Disk: publishes are refused past diskLimit, and only then",
} as const;

const SPARE_SEGMENTS = 4;

export function checkDisk(seen: Observation): void {
  if (!isTroubled(seen.trouble)) checkLimit(seen);
  if (!endsFlushed(seen) || !isSound(seen)) return;
  const measured = bytesOnDisk(seen);
  const most = Math.max(measured, seen.bytesWhenFlushed);
  // Compaction may give up on a file that it cannot read.
  if (most > spareBytes(seen) && !seen.trouble.hadIoError) {
    const live = liveBytes(seen);
    const what = `bytes on disk, with ${live} in live records and segments of ${seen.largestSegmentBytes}`;
    requireAtMost(DISK.bound, what, 2 * live + spareBytes(seen), most);
  }
  requireEqual(DISK.count, "diskBytes", measured, seen.stats.diskBytes);
}

function checkLimit(seen: Observation): void {
  const { calls, before, io, settings } = seen;
  const publishes = publishesIn(seen);
  if (publishes.length === 0) return;
  const offered = offeredBytes(seen);
  const isDrained = calls.length === 1 && messagesIn(before) === 0;
  const isPersistent = publishes[0]?.messages[0]?.persistent;
  const usage = `${before.diskBytes} bytes in use and ${offered} offered, with a limit of ${settings.diskLimit}`;
  if (publishes.some((call) => hasCode(call.error, "FULL"))) {
    const needsNoDisk =
      calls.length === 1 && isPersistent === false && before.memoryBytes + 2 * offered < seen.lowestMemoryLimit;
    if (isNearLimit(seen) && !needsNoDisk && !(isDrained && offered <= settings.segmentBytes)) return;
    const why = needsNoDisk ? "it fits in memory, " : isDrained ? "drained, " : "";
    throw new Violation(DISK.limit, `the publish is accepted: ${why}${usage}`, "FULL");
  }
  const isConfirmed = calls.length === 1 && publishes[0]?.value?.length && isPersistent;
  const stored = (publishes[0]?.messages ?? []).reduce((sum, one) => sum + storedBytes(one), 0);
  // An engine may make room first: by deleting or cutting a file, or by dropping an index that it had yet to write.
  const madeRoom = io.fileChanges > 0 || before.diskBytes - before.pendingBytes + stored <= settings.diskLimit;
  if (isConfirmed && (stored > settings.diskLimit || (!isDrained && !madeRoom))) {
    throw new Violation(DISK.limit, `FULL: ${usage}`, "the publish is accepted");
  }
}

export const bytesOnDisk = ({ machine }: Pick<Observation, "machine">): number =>
  machine.files().reduce((sum, { bytes }) => sum + bytes, 0);

export const spareBytes = (seen: Observation): number => SPARE_SEGMENTS * seen.largestSegmentBytes;

const recordBytes = (messages: readonly spec.Message[]): number =>
  messages.reduce((sum, message) => sum + storedBytes(message) + COSTS.recordBytes, 0);

const reasonBytes = ({ dead }: spec.Queue): number =>
  spec.tree.values(dead).reduce((sum, { standing }) => sum + Buffer.byteLength(JSON.stringify(standing.reason)), 0);

/**
 * The bytes of all live messages, including those that may be missing. A burial's reason counts 1.5 times, so that the
 * bound of twice this allows three copies of it.
 */
export const liveBytes = ({ states }: Observation): number =>
  Math.max(
    ...states.map(
      (state) => recordBytes(spec.liveEntries(state).map(({ message }) => message)) + 1.5 * reasonBytes(state),
    ),
  );

export const offeredBytes = (seen: Observation): number =>
  publishesIn(seen).reduce((sum, { messages }) => sum + recordBytes(messages), 0);

/** Whether the disk is so near `diskLimit` that the engine's overheads may take this step's publishes past it. */
export function isNearLimit(seen: Observation): boolean {
  const { before, stats, settings } = seen;
  if (settings.diskLimit === Infinity) return false;
  const used = Math.max(before.diskBytes, stats.diskBytes) + before.memoryBytes;
  return used + offeredBytes(seen) + settings.segmentBytes > settings.diskLimit;
}

export const mayMakeRoom = (seen: Observation): boolean => includes(seen, "publish") && isNearLimit(seen);

/** Whether the step may include I/O that no call needs: upkeep such as compaction, or a read for an aborted wait. */
export const mayDoUpkeep = (seen: Observation): boolean =>
  mayMakeRoom(seen) || seen.aborts > 0 || seen.io.timersFired > 0 || includes(seen, "flush");

export const DISK_GOALS: Goals = {
  "a file deleted": ({ before, stats }) => stats.files < before.files,
  "a dead file overwritten": ({ io }) => io.staleOverwrites > 0,
  "live bodies moved by compaction": ({ io }) => io.rewrites > 0 && io.reads > 0,
  "a publish refused as FULL": (seen) => publishesIn(seen).some(({ error }) => hasCode(error, "FULL")),
};

// On a full disk the queue still opens, delivers and records acks. It gives space back as far as room allows, and a
// publish that fits is accepted, whatever was rejected before it.
import { bytesOnDisk, isNearLimit, liveBytes, offeredBytes, spareBytes } from "./disk.js";
import { FAULTS, hasCode } from "./faults.js";
import { type Check, type Goals, includes, messagesIn, type Observation } from "./observation.js";
import { requireAtMost, Violation } from "./violation.js";

export const FULL_DISK = {
  compacts: "Faults: a full disk is compacted as far as its room allows",
  accepts: "Faults: a publish that fits on the disk is accepted",
} as const;

/** For the names and the last sectors of the files that one compaction makes. */
const SLACK_BYTES = 4096;

/** For one open queue. */
export function fullDiskCheck(): Check {
  /** Free bytes before the latest run of rejected publishes. Those must give back any space that they took. */
  let roomBytes = 0;
  return (seen) => {
    const { calls, before, fullDisk, largestSegmentBytes } = seen;
    const [call] = calls;
    const hadRoom = seen.wasStruck ? 0 : roomBytes;
    const isRejected = calls.length === 1 && call?.kind === "publish" && hasCode(call.error, "FULL");
    if (!isRejected || seen.wasStruck) roomBytes = seen.freeBytes;
    if (fullDisk === undefined || calls.length !== 1) return;

    const isDrained = messagesIn(before) === 0;
    if (call?.kind === "flush" && isDrained) {
      requireAtMost(
        FAULTS.fullDisk,
        "bytes on disk once it is drained and flushed",
        spareBytes(seen),
        bytesOnDisk(seen),
      );
    } else if (call?.kind === "flush" && seen.delivered.length === 0) {
      const live = liveBytes(seen);
      // Compaction needs room for a sparse file's live records, which take at most half a segment.
      if (seen.freeBytes < Math.min(live, largestSegmentBytes / 2) + SLACK_BYTES) return;
      const what = `bytes on disk after a flush, with ${live} in live records and ${seen.freeBytes} free`;
      requireAtMost(FULL_DISK.compacts, what, 2 * live + spareBytes(seen), bytesOnDisk(seen));
    } else if (hasCode(call?.error, "FULL") && !isNearLimit(seen)) {
      if (isDrained && fullDisk.refusals === 0) {
        throw new Violation(
          FAULTS.fullDisk,
          `a drained queue tries the disk again for a ${call?.kind}`,
          "FULL, though the disk refused no operation",
        );
      }
      // Bodies that could not be paged out may use the free space first.
      const needed =
        2 * (offeredBytes(seen) + before.memoryBytes * Number(before.memoryBytes > seen.lowestMemoryLimit));
      if (isRejected && hadRoom >= needed + spareBytes(seen) + SLACK_BYTES) {
        throw new Violation(
          FULL_DISK.accepts,
          `${offeredBytes(seen)} bytes are accepted, with ${hadRoom} free`,
          "FULL",
        );
      }
    }
  };
}

/** A flush that copies more bodies than there are outside the lanes. */
const movesLanes = (seen: Observation): boolean =>
  includes(seen, "flush") &&
  seen.delivered.length === 0 &&
  seen.stats.diskBytes < seen.before.diskBytes &&
  seen.io.rewrites > messagesIn(seen.before) - (seen.before.ready - seen.before.lanes.returned);

export const FULL_DISK_GOALS: Goals = {
  "bodies in the lanes moved by a flush": movesLanes,
  "bodies in delta moved by a flush": (seen) => movesLanes(seen) && seen.before.lanes.delta > 0,
  "bodies in the lanes moved with little room": (seen) => movesLanes(seen) && seen.freeBytes < Infinity,
};

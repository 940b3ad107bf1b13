// `memoryBytes` is within `memoryLimit` or the floor, whichever is larger, and agrees with the real heap. This file
// bounds it above and below by the engine's stated costs. drivers/heap compares it with the real heap.
import { basename } from "node:path";
import { COSTS } from "../../impl/index.js";
import * as model from "../../model/index.js";
import { type Goals, type Inspected, isSound, type Observation, publishesIn } from "./observation.js";
import { requireAtLeast, requireAtMost, requireEqual, Violation } from "./violation.js";

export const MEMORY = {
  limit: "Memory: held memory is within the limit or the floor",
  count: "Memory: memoryBytes counts what is held",
  realMemory: "Memory: memoryBytes agrees with the real heap",
  pinned: "Memory: a delivered body pins at most 8 KiB or 32 times its size",
  needlessPaging: "Memory: a step pages out only if it must, and not far more",
  handles: "Memory: open files are bounded, none is deleted, and none outlives the queue",
} as const;

/** Keeping a tiny block costs a few times its bytes. */
const READ_AHEAD_OVERHEAD = 4;
/** The engine may choose how much to page out, but must keep at least half the limit in use. */
const LEAST_SHARE_KEPT = 1 / 2;

const LEAST_PINNED_BYTES = 8 * 2 ** 10;
const MOST_PINNED_RATIO = 32;

export function checkPinned(id: number, body: Buffer, headers = ""): void {
  const most = Math.max(
    LEAST_PINNED_BYTES,
    MOST_PINNED_RATIO * (body.length + COSTS.envelopeBytes + Buffer.byteLength(headers)),
  );
  const pinned = body.buffer.byteLength;
  if (pinned > most) requireAtMost(MEMORY.pinned, `bytes pinned by the ${body.length} of message ${id}`, most, pinned);
}

export function checkMemory(seen: Observation): void {
  const { stats, settings, lockstep } = seen;
  requireAtMost(MEMORY.handles, "files open at once", COSTS.openFiles, seen.live.mostFiles);
  const deleted = seen.machine.handles().find(({ isDeleted }) => isDeleted);
  if (deleted) throw new Violation(MEMORY.handles, "no handle to a deleted file", `one to ${basename(deleted.path)}`);
  if (!isSound(seen)) return;

  const floor = 2 * pageBytes(seen) + fixedBytes(seen);
  const what = `memoryBytes, with a limit of ${settings.memoryLimit} and a floor of ${floor}`;
  requireAtMost(MEMORY.limit, what, Math.max(settings.memoryLimit, floor), stats.memoryBytes);
  const first = publishesIn(seen)[0]?.messages[0];
  if (seen.calls.length === 1 && seen.delivered.length === 0 && first?.persistent && first.delayMs) {
    requireAtMost(MEMORY.count, "bodies in RAM after a delayed publish", seen.before.heldInRam, stats.heldInRam);
  }
  if (lockstep === undefined) return;

  const { q4, q3, q2, q1 } = lockstep.lanes;
  const bodies = sizesInRam(lockstep.lanes, seen).reduce((sum, size) => sum + size, 0);
  const stated = bodies + (q4.length + q3.length + q2.length + q1.length) * COSTS.entryBytes + fixedBytes(seen);
  if (lockstep.retraced?.hasPaged) checkNeedToPage(seen, lockstep.retraced.unpaged, stated);
  requireAtLeast(MEMORY.count, "memoryBytes, given the bodies in RAM", bodies, stats.memoryBytes);
  const readAhead = stats.ready > 0 ? settings.readAheadBytes : 0;
  requireAtMost(MEMORY.count, "memoryBytes, by the stated costs", stated + readAhead, stats.memoryBytes);
}

function checkNeedToPage(seen: Observation, unpaged: model.Queue, statedBytes: number): void {
  const { lowestMemoryLimit: limit, io } = seen;
  const most = unpagedBytes(seen, seen.lockstep?.retraced?.reads.index ?? 0);
  if (most <= limit) throw new Violation(MEMORY.needlessPaging, `no paging: ${most} bytes fit in ${limit}`, "paging");
  const largest = sizesInRam(unpaged, seen).reduce((a, b) => Math.max(a, b), 0);
  const least = Math.floor(limit * LEAST_SHARE_KEPT - largest - pageBytes(seen) - seen.settings.readAheadBytes);
  // Upkeep may have deleted files, and so freed their share, since the paging.
  const kept =
    Math.max(seen.stats.memoryBytes, statedBytes) + (io.timersFired > 0 ? io.fileChanges * COSTS.fileBytes : 0);
  requireAtLeast(MEMORY.needlessPaging, `bytes left in RAM, with a limit of ${limit}`, least, kept);
}

/** The most that the calls could have brought memory to, had nothing been paged out. */
export function unpagedBytes(seen: Observation, pagesRead: number): number {
  const { before, stats, delivered, io } = seen;
  const published = seen.published.reduce((sum, id) => sum + seen.sizeOf(id) + COSTS.entryBytes, 0);
  // Reading ahead into bytes that are not yet written takes memory, and no read.
  const readable = io.bytesAsked + (delivered.length > 0 ? before.pendingBytes : 0);
  const readAhead = Math.min(seen.settings.readAheadBytes, readable * READ_AHEAD_OVERHEAD);
  // A file can be begun in RAM, and dropped before it shows on the disk or in the stats.
  const unseenFiles = publishesIn(seen).some(({ messages, value }) => value && messages[0]?.persistent) ? 1 : 0;
  const files = (Math.max(stats.files - before.files, io.fileChanges) + unseenFiles) * COSTS.fileBytes;
  return (
    before.memoryBytes +
    published +
    delivered.length * COSTS.heldBytes +
    parkingBytes(seen) +
    pagesRead * pageBytes(seen) +
    readAhead +
    files
  );
}

function parkingBytes({ calls }: Observation): number {
  return calls.reduce((sum, call) => {
    if (call.kind === "publish")
      return sum + (call.messages[0]?.delayMs ? call.messages.length * COSTS.parkedBytes : 0);
    if (call.kind === "bury") return sum + call.ids.length * (COSTS.parkedBytes + 2 * call.reason.length);
    return sum + (call.kind === "requeue" && call.delayMs ? call.ids.length * COSTS.parkedBytes : 0);
  }, 0);
}

/** After a close, or an open that failed. */
export function checkNothingHeld(machine: Inspected, timers: number): void {
  const names = machine.handles().map(({ path }) => basename(path));
  if (names.length > 0) throw new Violation(MEMORY.handles, "no open file or lock", names.join(", "));
  requireEqual(MEMORY.handles, "timers left running", 0, timers);
}

/** The memory that paging cannot free, not counting index pages. */
function fixedBytes({ stats, gaps, marks, states }: Observation): number {
  const reasons = ({ dead }: model.spec.Queue): number =>
    model.spec.tree.values(dead).reduce((sum, { standing }) => sum + 2 * (standing.reason?.length ?? 0), 0);
  return (
    (stats.delayed + stats.dead) * COSTS.parkedBytes +
    Math.max(...states.map(reasons)) +
    marks * COSTS.markBytes +
    (stats.unacked + stats.lanes.returned) * COSTS.heldBytes +
    stats.files * COSTS.fileBytes +
    gaps * COSTS.gapBytes
  );
}

const pageBytes = ({ settings }: Observation): number => settings.pageEntries * COSTS.entryBytes;

function sizesInRam({ returned, unacked, parked, q4, q1 }: model.Queue, { sizeOf }: Observation): number[] {
  return returned.concat(unacked, parked, q4, q1).map(({ id, inRam }) => (inRam ? sizeOf(id) : 0));
}

export const MEMORY_GOALS: Goals = {
  "paged out to meet the limit": ({ lockstep }) => lockstep?.retraced?.hasPaged === true,
};

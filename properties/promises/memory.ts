// The memory policy from both sides, in the engine's stated costs.
import { COSTS } from "../../impl/costs.js";
import type * as model from "../../model/index.js";
import { requireAtLeast, requireAtMost, Violation } from "../drivers/engine/promises.js";
import type { Observation } from "./observation.js";

/** Keeping a tiny block costs a few times its bytes. */
const READ_AHEAD_OVERHEAD = 4;

/** What no paging can free, apart from the index pages. */
function fixedBytes({ stats, gaps }: Observation): number {
  const held = stats.unacked + stats.lanes.returned;
  return held * COSTS.heldBytes + stats.files * COSTS.fileBytes + gaps * COSTS.gapBytes;
}

const pageBytes = ({ settings }: Observation): number => settings.pageEntries * COSTS.entryBytes;

export function requireWithinLimit(seen: Observation): void {
  const floor = 2 * pageBytes(seen) + fixedBytes(seen);
  const { memoryLimit } = seen.settings;
  const what = `memoryBytes, with a limit of ${memoryLimit} and a floor of ${floor}`;
  requireAtMost("memoryLimit", what, Math.max(memoryLimit, floor), seen.stats.memoryBytes);
}

/** The most that the calls could have brought memory to, had nothing been paged out. */
export function unpagedBytes(seen: Observation): number {
  const { before, stats, effects, ledger } = seen;
  const published = effects.published.reduce((sum, id) => sum + ledger.sizeOf(id) + COSTS.entryBytes, 0);
  const pagedIn = effects.reads.index * pageBytes(seen);
  // Reading ahead into bytes that are not yet written takes memory, and no read.
  const readable = seen.io.bytesAsked + (effects.delivered.length > 0 ? before.pendingBytes : 0);
  const readAhead = Math.min(seen.settings.readAheadBytes, readable * READ_AHEAD_OVERHEAD);
  // A file can be begun in RAM, and dropped before it shows on the disk or in the stats.
  const unseenFiles = effects.published.some((id) => ledger.sent.get(id)?.persistent) ? 1 : 0;
  const files = (Math.max(stats.files - before.files, seen.io.fileChanges) + unseenFiles) * COSTS.fileBytes;
  return before.memoryBytes + published + effects.delivered.length * COSTS.heldBytes + pagedIn + readAhead + files;
}

/** `unpaged` is the model before the step's paging, which moved something. */
export function requireNeedToPage(seen: Observation, unpaged: model.Queue): void {
  const { lowestMemoryLimit: limit, ledger, stats } = seen;
  const most = unpagedBytes(seen);
  if (most <= limit) throw new Violation("needlessPaging", `no paging: ${most} bytes fit in ${limit}`, "paging");
  // Paging in large strides is fair, but one that empties half the limit and more is not.
  const largest = inRam(unpaged).reduce((size, { id }) => Math.max(size, ledger.sizeOf(id)), 0);
  const least = limit / 2 - largest - pageBytes(seen) - seen.settings.readAheadBytes;
  // Upkeep may have deleted files, and so freed their share, since the paging.
  const freed = seen.io.timersFired > 0 ? seen.io.fileChanges * COSTS.fileBytes : 0;
  const kept = Math.max(stats.memoryBytes, bodyBytes(seen) + overheadBytes(seen)) + freed;
  requireAtLeast("needlessPaging", `bytes left in RAM, with a limit of ${limit}`, Math.floor(least), kept);
}

/** Needs the model in lockstep, to know which bodies are in RAM. */
export function requireHonestCount(seen: Observation): void {
  const { stats, settings } = seen;
  const bodies = bodyBytes(seen);
  requireAtLeast("memoryCount", "memoryBytes, given the bodies in RAM", bodies, stats.memoryBytes);
  const readAhead = stats.ready > 0 ? settings.readAheadBytes : 0;
  const most = bodies + overheadBytes(seen) + readAhead;
  requireAtMost("memoryCount", "memoryBytes, by the stated costs", most, stats.memoryBytes);
}

const bodyBytes = ({ ledger }: Observation): number => ledger.bytesOf(inRam(ledger.queue));

function overheadBytes(seen: Observation): number {
  const { queue } = seen.ledger;
  const entries = queue.q4.length + queue.q3.length + queue.q2.length + queue.q1.length;
  return entries * COSTS.entryBytes + fixedBytes(seen);
}

function inRam(queue: model.Queue): model.Messages {
  return queue.returned.concat(queue.unacked, queue.q4, queue.q1).filter((message) => message.inRam);
}

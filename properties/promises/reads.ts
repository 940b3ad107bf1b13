// Without read-ahead, a fetch reads once for a body on disk, and once more when it needs the next index page.
// Read-ahead and batches only lower the total.
import { mayBeCutShort } from "./calls.js";
import { mayDoUpkeep } from "./disk.js";
import { type Check, type Goals, isTroubled, messagesIn, type Observation } from "./observation.js";
import { requireAtMost, requireEqual } from "./violation.js";

export const READS = {
  asModelled: "Reads: a step reads what the model says, and read-ahead and batches only lower that",
} as const;

/** For one open queue. */
export function readsCheck(): Check {
  /** Reads that the model allowed and the engine did not make. Read-ahead may spend them in a later step. */
  let saved = 0;
  return (seen) => {
    const { delivered, io, lockstep, before, stats } = seen;
    const taken = delivered.length + stats.expired - before.expired;
    const browses = seen.calls.filter(({ kind }) => kind === "browse").length;
    const isCountable = !isTroubled(seen.trouble) && !seen.wasStruck && !mayDoUpkeep(seen);
    if (isCountable && taken + browses === 0) {
      requireEqual(READS.asModelled, "reads in a step that delivers nothing", 0, io.reads);
    }
    if (!isCountable || !lockstep?.retraced || browses > 0) {
      // With no model, each message may have cost a body and an index page.
      saved += 2 * (taken + seen.aborts);
      // The reads of upkeep or of a retry cannot be told from a fetch's, so none is charged.
      if (!isCountable) return;
      const forOthers = sizeProbes(seen) + 2 * browses * (messagesIn(before) + seen.published.length);
      requireAtMost(READS.asModelled, "reads, at two for each message", saved + forOthers, io.reads);
      saved -= Math.max(io.reads - forOthers, 0);
      return;
    }
    const { body, index } = lockstep.retraced.reads;
    // A message that falls due goes ahead of the one that a fetch was reading for.
    const wasted = delivered.length > 0 ? lockstep.retraced.fellDue : 0;
    const most = body + index + sizeProbes(seen) + wasted;
    const what = `reads (${body} of bodies, ${index} of index pages)`;
    if (seen.settings.readAheadBytes > 0) {
      requireAtMost(READS.asModelled, `${what}, with ${saved} saved before`, most + saved, io.reads);
      saved += most - io.reads;
    } else if (isPlainFetch(seen) && wasted === 0) requireEqual(READS.asModelled, what, most, io.reads);
    else requireAtMost(READS.asModelled, what, most, io.reads);
  };
}

function isPlainFetch(seen: Observation): boolean {
  const { delivered, calls, published, before, stats } = seen;
  return (
    delivered.length === 1 &&
    stats.expired === before.expired &&
    calls.length <= 1 &&
    published.length + before.pendingBytes + sizeProbes(seen) === 0
  );
}

/** An index need not hold sizes, so a batch that stops at `maxBytes` may have read the body that did not fit. */
function sizeProbes({ calls, stats, shortTakes }: Observation): number {
  const probing = calls.filter(
    (call, at) => call.kind === "fetch" && mayBeCutShort(call) && (stats.ready > 0 || at < calls.length - 1),
  );
  return probing.length + shortTakes;
}

export const READS_GOALS: Goals = {
  "reads saved by read-ahead or a batch": ({ lockstep, io }) => io.reads < (lockstep?.retraced?.reads.body ?? 0),
};

// Without read-ahead, a fetch reads once for a body on disk, and once more when it needs the next index page.
// Read-ahead and batches only lower the total.
import { mayDoUpkeep } from "./disk.js";
import { type Check, type Goals, includes, isTroubled, type Observation } from "./observation.js";
import { requireAtMost, requireEqual } from "./violation.js";

export const READS = {
  asModelled: "Reads: a step reads what the model says, and read-ahead and batches only lower that",
} as const;

/** For one open queue. */
export function readsCheck(): Check {
  /** Reads that the model has allowed and the engine has not made. */
  let saved = 0;
  return (seen) => {
    const { delivered, io, lockstep } = seen;
    const readsOthers = includes(seen, "browse") || seen.stats.expired > seen.before.expired;
    const isCountable = !isTroubled(seen.trouble) && !seen.wasStruck && !mayDoUpkeep(seen) && !readsOthers;
    if (isCountable && delivered.length === 0) {
      requireEqual(READS.asModelled, "reads in a step that delivers nothing", 0, io.reads);
    }
    if (!isCountable || !lockstep?.retraced) {
      saved += 2 * (delivered.length + seen.aborts);
      return;
    }
    const { body, index } = lockstep.retraced.reads;
    const most = body + index + sizeProbes(seen);
    const what = `reads (${body} of bodies, ${index} of index pages)`;
    if (seen.settings.readAheadBytes > 0) {
      requireAtMost(READS.asModelled, `${what}, with ${saved} saved before`, most + saved, io.reads);
      saved += most - io.reads;
    } else if (isPlainFetch(seen)) requireEqual(READS.asModelled, what, most, io.reads);
    else requireAtMost(READS.asModelled, what, most, io.reads);
  };
}

function isPlainFetch(seen: Observation): boolean {
  const { delivered, calls, published, before } = seen;
  return delivered.length === 1 && calls.length <= 1 && published.length + before.pendingBytes + sizeProbes(seen) === 0;
}

/** An index need not hold sizes, so a batch that stops at `maxBytes` may have read the body that did not fit. */
function sizeProbes({ calls, stats }: Observation): number {
  return calls.filter((call, at) => {
    const isCutShort = call.kind === "fetch" && Number.isFinite(call.maxBytes) && (call.value?.length ?? 0) < call.max;
    return isCutShort && (stats.ready > 0 || at < calls.length - 1);
  }).length;
}

export const READS_GOALS: Goals = {
  "reads saved by read-ahead or a batch": ({ lockstep, io }) => io.reads < (lockstep?.retraced?.reads.body ?? 0),
};

// A delayed message is never early, an expired one is never delivered, and a dead one waits to be revived. The history
// checker checks each answer against model/spec/time.ts. The counts and the timers are checked here.
import { spec } from "../../model/index.js";
import { type Goals, includes, isTroubled, messagesIn, type Observation, publishesIn } from "./observation.js";
import { requireAtLeast, requireAtMost, requireEqual } from "./violation.js";

export const TIME = {
  neverEarly: "Time: a delayed message is never delivered early",
  neverExpired: "Time: an expired message is never delivered",
  dropped: "Time: an expired message at the head is dropped within 1.2 s",
  keepsAlive: "Time: a wait for a delayed message keeps its process alive",
  staysDead: "Time: a dead message is not delivered until it is revived",
  lasting: "Time: due times, burials and revivals survive a close or a crash whenever an ack would",
  browse: "Time: a browse shows each message in one state, by id",
  counts: "Time: the counts of delayed and dead messages, the totals and the oldest age are exact",
} as const;

/** A waiting consumer notices a jump of the wall clock within this. */
export const WAKE_MS = 1000;
const DROP_MS = 1200;

export function checkTime(seen: Observation): void {
  const { stats, before, trouble, waiters } = seen;
  if (isTroubled(trouble) || stats.expired < before.expired) {
    for (const name of TOTALS) requireAtLeast(TIME.counts, `the total ${name}`, before[name], stats[name]);
  }
  if (trouble.isDamaged) return;
  checkParked(seen);
  if (waiters > 0 && stats.delayed > 0) requireAtLeast(TIME.keepsAlive, "timers", 1, seen.live.timersKeepingAlive);
  if (isTroubled(trouble)) return;
  checkTotals(seen);
  checkAge(seen);
  if (seen.idleMs >= DROP_MS) checkDropped(seen);
}

function checkParked({ states, stats }: Observation): void {
  const between = (what: string, actual: number, least: (state: spec.Queue) => number, most: typeof least): void => {
    if (states.some((state) => most(state) === actual)) return;
    requireAtLeast(TIME.counts, what, Math.min(...states.map(least)), actual);
    requireAtMost(TIME.counts, what, Math.max(...states.map(most)), actual);
  };
  const { sizeOf, values } = spec.tree;
  const owed = (entries: spec.Entry[]): number => entries.filter((entry) => !spec.isInDoubt(entry)).length;
  between(
    "dead messages",
    stats.dead,
    ({ dead }) => owed(values(dead)),
    ({ dead }) => sizeOf(dead),
  );
  between(
    "delayed messages",
    stats.delayed,
    ({ delayed }) => owed(values(delayed)),
    (state) => sizeOf(state.delayed) + spec.maybeDelayed(state).length,
  );
}

const TOTALS = ["published", "delivered", "acked", "requeued", "buried", "revived", "purged", "expired"] as const;

function checkTotals({ calls, published, delivered, before, stats }: Observation): void {
  const made = { acked: 0, requeued: 0, buried: 0, revived: 0, purged: 0 };
  for (const call of calls) {
    if (call.kind === "ack") made.acked += call.ids.length;
    else if (call.kind === "requeue") made.requeued += call.ids.length;
    else if (call.kind === "bury") made.buried += call.ids.length;
    else if (call.kind === "revive") made.revived += call.value ?? 0;
    else if (call.kind === "purge") made.purged += call.value ?? 0;
  }
  // Whatever left the queue in no other way has expired.
  const expired = messagesIn(before) + published.length - made.acked - made.purged - messagesIn(stats);
  requireEqual(TIME.counts, "the total published", before.published + published.length, stats.published);
  requireEqual(TIME.counts, "the total delivered", before.delivered + delivered.length, stats.delivered);
  requireEqual(TIME.counts, "the total expired", before.expired + expired, stats.expired);
  requireEqual(TIME.counts, "the total acked", before.acked + made.acked, stats.acked);
  requireEqual(TIME.counts, "the total requeued", before.requeued + made.requeued, stats.requeued);
  requireEqual(TIME.counts, "the total buried", before.buried + made.buried, stats.buried);
  requireEqual(TIME.counts, "the total revived", before.revived + made.revived, stats.revived);
  requireEqual(TIME.counts, "the total purged", before.purged + made.purged, stats.purged);
}

function checkAge({ states: [state, other], stats, wallMs }: Observation): void {
  if (stats.ready === 0) requireEqual(TIME.counts, "oldestAgeMs", 0, stats.oldestAgeMs);
  const head = spec.tree.above(state?.line, -1)?.value;
  if (!state || !head || other || spec.mayBeSkipped(state, head)) return;
  const { from, to } = spec.later(head.published, head.message.delayMs ?? 0);
  requireAtLeast(TIME.counts, "oldestAgeMs", Math.max(wallMs - to, 0), stats.oldestAgeMs);
  requireAtMost(TIME.counts, "oldestAgeMs", Math.max(wallMs - from, 0), stats.oldestAgeMs);
}

function checkDropped({ states, stats, wallMs, idleMs }: Observation): void {
  const mostLeft = (state: spec.Queue): number => {
    if (!state.isTimed) return Infinity;
    const ready = spec.readyEntries(state);
    // Nothing has to notice that a message fell due while the queue was idle and nobody waited.
    const kept = ready.findIndex(
      (entry) =>
        (spec.deadlineOf(entry)?.to ?? Infinity) > wallMs - DROP_MS || (entry.standing.due?.to ?? 0) > wallMs - idleMs,
    );
    return kept < 0 ? 0 : ready.length - kept;
  };
  requireAtMost(TIME.dropped, "ready messages", Math.max(...states.map(mostLeft)), stats.ready);
}

const browsed =
  (from: spec.State) =>
  ({ calls }: Observation): boolean =>
    calls.some((call) => call.kind === "browse" && call.from === from && (call.value?.length ?? 0) > 1);
const hasExpired = ({ before, stats }: Observation): boolean => stats.expired > before.expired;

/** Only the traces with delays, deadlines and burials can reach these. */
export const TIME_GOALS: Goals = {
  "time: headers delivered from disk": ({ delivered, io }) => io.reads > 0 && delivered.some(({ headers }) => headers),
  "time: headers refused as TOO_LARGE": (seen) =>
    publishesIn(seen).some(({ isTooLarge, messages }) => isTooLarge && (messages[0]?.headers?.length ?? 0) > 60_000),
  "time: a waiter woken by a due time": ({ taken, calls, before }) => taken > 0 && !calls.length && before.delayed > 0,
  "time: a fetch found only delayed messages": (seen) =>
    includes(seen, "fetch") && seen.delivered.length === 0 && seen.stats.delayed > 0,
  "time: the clock went back past a due time": ({ states }) => states.some((one) => spec.maybeDelayed(one).length > 0),
  "time: expired at a fetch": (seen) => hasExpired(seen) && includes(seen, "fetch"),
  "time: expired on a timer": (seen) => hasExpired(seen) && seen.calls.length + seen.waiters + seen.taken === 0,
  "time: a parked body paged out": ({ before, stats }) =>
    stats.heldInRam < before.heldInRam && stats.unacked + stats.ready + before.unacked + before.ready === 0,
  "time: compaction beside parked messages": ({ io, stats }) => io.rewrites > 0 && stats.delayed + stats.dead > 0,
  "time: a delay outlasted a crash": ({ afterCrash, stats }) => afterCrash && stats.delayed > stats.published,
  "time: a burial outlasted a crash": ({ afterCrash, stats }) => afterCrash && stats.dead > stats.buried,
  "time: lanes compared beside parked messages": ({ lockstep }) =>
    lockstep?.retraced !== undefined && lockstep.lanes.parked.length > 0 && lockstep.lanes.delta.length > 0,
  "time: lanes compared after an expiry": (seen) => hasExpired(seen) && seen.lockstep?.retraced !== undefined,
  "time: a message revived": ({ before, stats }) => stats.revived > before.revived,
  "time: ready messages browsed in delta": (seen) => browsed("ready")(seen) && seen.stats.lanes.delta > 0,
  "time: a browse among other calls": ({ calls }) => calls.slice(0, -1).some(({ kind }) => kind === "browse"),
  "time: delayed messages browsed": browsed("delayed"),
  "time: dead messages browsed": browsed("dead"),
};

// What has happened to each message, tracked independently of the spec. Times are ticks of the wall clock.
import type { spec } from "../../../../model/index.js";

export interface Status {
  /** A waiting message is ready or delayed, depending on the clock. */
  readonly state: "waiting" | "unacked" | "dead" | "gone";
  readonly attempts: number;
  /** 0 if it has no due time. */
  readonly dueAt: number;
  /** Below `dueAt` only if a crash has left two due times possible. */
  readonly dueFrom: number;
  /** The clock has reached `dueAt`, though it may have gone back since. */
  readonly wasDue: boolean;
}

export interface Fact {
  readonly id: number;
  readonly firstDueAt: number;
  readonly deadline: number;
  readonly status: Status;
  /** It may have been dropped: it expired while it was the oldest, or a purge may have counted it as ready. */
  readonly mayBeGone: boolean;
  /** What it was before each change that no flush has covered. */
  readonly earlier: readonly Status[];
}

/** By id. */
export type Facts = readonly Fact[];

export const mayBeReady = ({ status }: Fact): boolean => status.state === "waiting" && status.wasDue;

export const isDue = (fact: Fact, tick: number): boolean => mayBeReady(fact) && fact.status.dueAt <= tick;

/** A fetch must not pass over it. */
export const isOwed = (fact: Fact, tick: number): boolean =>
  isDue(fact, tick) && !fact.mayBeGone && tick < fact.deadline;

const become = (fact: Fact, change: Partial<Status>): Fact => ({
  ...fact,
  status: { ...fact.status, ...change },
  earlier: [...fact.earlier, fact.status],
});

const dueAt = (tick: number): Partial<Status> => ({ dueFrom: tick, dueAt: tick, wasDue: tick === 0 });

/** Moves to `tick`. Messages fall due, and expired ones ahead of the first that `isOwed` may be dropped. */
export function atTick(facts: Facts, tick: number): Facts {
  let isHead = true;
  return facts.map((before) => {
    const { status } = before;
    const fact = status.wasDue || status.dueAt > tick ? before : { ...before, status: { ...status, wasDue: true } };
    isHead &&= !isOwed(fact, tick);
    return isHead && mayBeReady(fact) && fact.deadline <= tick ? { ...fact, mayBeGone: true } : fact;
  });
}

/** For an answer that the invariants allow. A message is forgotten once nothing can bring it back. */
export function factsAfter(facts: Facts, call: spec.Call, answer: spec.Answer, tick: number): Facts {
  const added = call.op === "publish" ? call.messages.map((message) => published(message, tick)) : [];
  const changed = facts.map((fact) => factAfter(fact, call, answer, tick));
  return [...changed.filter(({ status, earlier }) => status.state !== "gone" || earlier.length > 0), ...added];
}

function published({ serial, delayMs, ttlMs = Infinity }: spec.Message, tick: number): Fact {
  const firstDueAt = delayMs ? tick + delayMs : 0;
  const status = { state: "waiting", attempts: 0, ...dueAt(firstDueAt) } as Status;
  return { id: serial, firstDueAt, deadline: tick + ttlMs, status, mayBeGone: false, earlier: [] };
}

function factAfter(fact: Fact, call: spec.Call, { received = [] }: spec.Answer, tick: number): Fact {
  const { id, status } = fact;
  const gone: Fact = { ...fact, status: { ...status, state: "gone" }, earlier: [] };
  if ("handles" in call && !call.handles.includes(id)) return fact;
  switch (call.op) {
    case "fetch": {
      const given = received[0]?.id ?? Infinity;
      if (id !== given) return id < given && isDue(fact, tick) ? become(fact, { state: "gone" }) : fact;
      return { ...become(fact, { state: "unacked", attempts: status.attempts + 1, ...dueAt(0) }), mayBeGone: false };
    }
    case "ack":
      return become(fact, { state: "gone" });
    case "requeue":
      if (call.delayMs) return become(fact, { state: "waiting", ...dueAt(tick + call.delayMs) });
      return { ...fact, status: { ...status, state: "waiting" } };
    case "bury":
      return become(fact, { state: "dead" });
    case "revive":
      if (status.state !== "dead" || call.ids?.includes(id) === false) return fact;
      return become(fact, { state: "waiting", attempts: 0, ...dueAt(fact.firstDueAt), wasDue: true });
    case "purge":
      return isDue(fact, tick) ? gone : { ...fact, mayBeGone: fact.mayBeGone || mayBeReady(fact) };
    case "flush":
      return { ...fact, earlier: [] };
    case "list": {
      const shown = received.find((one) => one.id === id);
      return shown ? { ...fact, status: found(fact, shown), mayBeGone: false, earlier: [] } : gone;
    }
    default:
      return fact;
  }
}

function found(fact: Fact, shown: spec.Received): Status {
  const fitting = survivalsOf(fact).filter((one) => isShownAs(one, shown));
  const dues = shown.dueAt ? [shown.dueAt] : fitting.flatMap((one) => (one.dueAt > 0 ? [one.dueFrom, one.dueAt] : []));
  const [dueFrom, dueAt] = dues.length > 0 ? [Math.min(...dues), Math.max(...dues)] : [0, 0];
  return { ...(fitting[0] as Status), dueFrom, dueAt, wasDue: fitting.some((one) => one.wasDue) };
}

/**
 * The statuses that the next open may find. A crash may undo changes, but loses at most one delivery from the count.
 */
export function survivalsOf({ status, earlier }: Fact): Status[] {
  return [status, ...earlier]
    .filter(({ state, attempts }) => state !== "gone" && attempts >= status.attempts - 1)
    .map((one) => (one.state === "unacked" ? { ...one, state: "waiting" } : one));
}

/** A list shows `attempts` as a delivery would. */
export function isShownAs(status: Status, { state, attempts, dueAt = 0 }: spec.Received): boolean {
  if (attempts !== status.attempts + 1 || (state === "dead") !== (status.state === "dead")) return false;
  return state === "delayed" ? dueAt >= status.dueFrom && dueAt <= status.dueAt : status.wasDue;
}

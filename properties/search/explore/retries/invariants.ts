// Invariants over facts.ts. The spec must refuse every answer that breaks one.
import { spec } from "../../../../model/index.js";
import { type Fact, type Facts, isDue, isOwed, isShownAs, mayBeReady, survivalsOf } from "./facts.js";

export const RETRY_INVARIANTS = {
  neverEarly: "Time: a delayed message is never delivered early",
  neverExpired: "Time: an expired message is never delivered",
  oneState: "Time: each message is in exactly one state, and only a ready one is delivered",
  lowestFirst: "Order: a fetch gives the ready message with the lowest id",
  attempts: "Time: attempts count each delivery since the publish or the revival",
  shown: "Time: a browse, a purge and a revival reach just the messages in their state",
  lasting: "Time: attempts, due times and burials survive a close or a crash whenever an ack would",
  answerable: "The spec allows some answer to each call",
} as const;

const { neverEarly, neverExpired, oneState, lowestFirst, attempts, shown, lasting } = RETRY_INVARIANTS;

/** The invariant that this answer breaks, if any. */
export function brokenBy(facts: Facts, call: spec.Call, answer: spec.Answer, tick: number): string | undefined {
  const { received = [], purged, revived } = answer;
  const shownOf = ({ id }: Fact): spec.Received | undefined => received.find((one) => one.id === id);
  const count = (isCounted: (fact: Fact) => boolean): number => facts.filter(isCounted).length;
  if (call.op === "fetch") return brokenByFetch(facts, received[0], tick);
  if (call.op === "list") return facts.every((fact) => survives(fact, shownOf(fact))) ? undefined : lasting;
  let holds = true;
  if (call.op === "browse") {
    holds = facts.every((fact) => (shownOf(fact) ? mayBeIn : mayBeOutOf)(fact, call.from, tick));
  } else if (purged !== undefined) {
    holds = purged >= count((fact) => isDue(fact, tick) && !fact.mayBeGone) && purged <= count(mayBeReady);
  } else if (call.op === "revive") {
    holds = revived === count(({ id, status }) => status.state === "dead" && call.ids?.includes(id) !== false);
  }
  return holds ? undefined : shown;
}

function brokenByFetch(facts: Facts, given: spec.Received | undefined, tick: number): string | undefined {
  const fact = facts.find(({ id }) => id === given?.id);
  if (fact) {
    if (fact.status.state !== "waiting") return oneState;
    if (!fact.status.wasDue) return neverEarly;
    if (tick >= fact.deadline) return neverExpired;
    if (given?.attempts !== fact.status.attempts + 1) return attempts;
  }
  return facts.some((older) => older.id < (fact?.id ?? Infinity) && isOwed(older, tick)) ? lowestFirst : undefined;
}

function survives(fact: Fact, found: spec.Received | undefined): boolean {
  if (found === undefined) return fact.mayBeGone || fact.status.state === "gone";
  return survivalsOf(fact).some((status) => isShownAs(status, found));
}

function mayBeIn(fact: Fact, state: spec.State, tick: number): boolean {
  if (state === "ready") return mayBeReady(fact) && tick < fact.deadline;
  if (state === "dead") return fact.status.state === "dead";
  return fact.status.state === "waiting" && fact.status.dueAt > tick;
}

function mayBeOutOf(fact: Fact, state: spec.State, tick: number): boolean {
  if (state === "ready") return !isOwed(fact, tick);
  return !mayBeIn(fact, state, tick) || (state === "delayed" && fact.status.wasDue);
}

/** Whether the spec keeps each message once, and where the facts say. */
export function isInOneState(facts: Facts, queue: spec.Queue): boolean {
  const { line, floating, delayed, unacked, dead } = queue;
  const places = Object.entries({ waiting: [line, floating, delayed], unacked: [unacked], dead: [dead] }).flatMap(
    ([state, trees]) => trees.flatMap((tree) => spec.tree.values(tree)).map(({ message }) => ({ state, message })),
  );
  const isPlaced = ({ id, status, mayBeGone }: Fact): boolean => {
    const [place, other] = places.filter(({ message }) => message.serial === id);
    return place ? place.state === status.state && !other : mayBeGone || status.state === "gone";
  };
  return facts.every(isPlaced) && places.every(({ message }) => facts.some(({ id }) => id === message.serial));
}

// The moves of the search: everything that a caller, a paging policy or a crash can do next.
import * as model from "../../../model/index.js";

/** The transition functions under test: the model's own, or a variant of them. */
export type Rules = typeof model;

export interface Bounds {
  /** Messages at one time, counting those that a crash could bring back. A run may publish any number. */
  readonly messages: number;
  readonly pageEntries: number;
  /** Crashes in one run; may be `Infinity`. */
  readonly crashes: number;
  /** Whether bodies may be empty, which doubles the states for each message. */
  readonly emptyBodies: boolean;
}

export interface Position {
  readonly queue: model.Queue;
  readonly nextId: number;
  readonly crashesLeft: number;
}

export type Action =
  | ({ readonly op: "publish" } & model.Publication)
  | { readonly op: "fetch" | "purge" | "flush" | "confirmAcks" | "confirmPurge" }
  | { readonly op: "ack" | "requeue" | "confirm"; readonly id: number }
  | ({ readonly op: "page" } & model.Quota)
  /** Ids may jump at an open. Restarts that each skip one id add up to any jump. */
  | { readonly op: "restart"; readonly skippedIds: number }
  | { readonly op: "crash"; readonly survivors: readonly number[] };

export type Outcome = model.Step & Partial<model.Fetched> & { readonly purged?: number };

export function firstPosition({ pageEntries, crashes }: Bounds): Position {
  return { queue: model.emptyQueue(pageEntries), nextId: 0, crashesLeft: crashes };
}

/** What `Bounds.messages` limits. */
export function trackedCount(queue: model.Queue): number {
  const groups = [model.ready(queue), queue.unacked, queue.undurableAcks, ...queue.undurablePurges];
  return groups.reduce((sum, group) => sum + group.length, 0);
}

/** At most one purge is in flight. Simplest first, so that the shortest counterexample is also a plain one. */
export function actionsIn({ queue, nextId, crashesLeft }: Position, bounds: Bounds, rules: Rules): Action[] {
  const actions: Action[] = [];
  if (trackedCount(queue) < bounds.messages) {
    for (const empty of bounds.emptyBodies ? [false, true] : [false]) {
      for (const persistent of [true, false]) actions.push({ op: "publish", id: nextId, persistent, empty });
    }
  }
  actions.push({ op: "fetch" });
  for (const { id } of queue.unacked) actions.push({ op: "ack", id }, { op: "requeue", id });
  addQuotas(queue, actions);
  actions.push({ op: queue.undurablePurges.length === 0 ? "purge" : "confirmPurge" }, { op: "flush" });
  for (const id of queue.unconfirmed) actions.push({ op: "confirm", id });
  if (queue.undurableAcks.length > 0) actions.push({ op: "confirmAcks" });
  actions.push({ op: "restart", skippedIds: 0 }, { op: "restart", skippedIds: 1 });
  if (crashesLeft > 0) for (const survivors of rules.crashOutcomes(queue)) actions.push({ op: "crash", survivors });
  return actions;
}

/** Every quota up to all that could move, and one that is far beyond. */
function addQuotas(queue: model.Queue, actions: Action[]): void {
  const mostHeld = model.heldInRam(queue).length;
  for (let held = 0; held <= mostHeld; held++) {
    for (let alphas = 0; alphas <= queue.q1.length + queue.q4.length; alphas++) {
      const mostRolled = Math.max(0, queue.q3.length + queue.q2.length + alphas - 1);
      for (let rolled = 0; rolled <= mostRolled; rolled++) {
        if (held + alphas + rolled > 0) actions.push({ op: "page", held, alphas, rolled });
      }
    }
  }
  actions.push({ op: "page", held: Infinity, alphas: Infinity, rolled: Infinity });
}

export function apply(queue: model.Queue, action: Action, rules: Rules): Outcome {
  switch (action.op) {
    case "publish":
      return rules.publish(queue, [action]);
    case "ack":
    case "requeue":
      return rules[action.op](queue, [action.id]);
    case "confirm":
      return rules.confirm(queue, action.id);
    case "page":
      return rules.page(queue, action);
    case "crash":
      return rules.crash(queue, action.survivors);
    default:
      return rules[action.op](queue);
  }
}

export function positionAfter(position: Position, action: Action, queue: model.Queue): Position {
  const crashesLeft = position.crashesLeft - (action.op === "crash" ? 1 : 0);
  const nextId = position.nextId + (action.op === "publish" ? 1 : action.op === "restart" ? action.skippedIds : 0);
  // With no crashes left, durability cannot be observed, so flush to merge the states that differ only in it.
  const undurable = queue.unconfirmed.length + queue.undurableAcks.length + queue.undurablePurges.length > 0;
  return { queue: undurable && crashesLeft === 0 ? model.flush(queue).next : queue, nextId, crashesLeft };
}

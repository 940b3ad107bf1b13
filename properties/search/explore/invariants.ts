// What the search checks. The yardstick is a plain list of messages, which knows nothing of lanes or paging.
import * as model from "../../../model/index.js";
import type { Action, Outcome, Rules } from "./actions.js";

export interface Violation {
  readonly promise: string;
  readonly expected: string;
  readonly actual: string;
}

/** A queue with no lanes. Both lists are in id order. */
export interface PlainQueue {
  readonly ready: model.Messages;
  readonly unacked: model.Messages;
}

export interface Invariants {
  step(before: model.Queue, plain: PlainQueue, action: Action, outcome: Outcome, rules: Rules): Violation | undefined;
  state(queue: model.Queue, rules: Rules): Violation | undefined;
}

export const EVERY_INVARIANT: Invariants = {
  step: (before, plain, action, outcome, rules) =>
    deliveryOrder(plain, action, outcome) ??
    conservation(plainAfter(before, plain, action), outcome.next) ??
    readCosts(before, action, outcome) ??
    (action.op === "crash" ? durability(before, plain, action.survivors, rules) : undefined),
  state: (queue, rules) => structure(queue) ?? draining(queue, rules),
};

/** Only what a consumer can see. Rules that are merely laid out differently pass. */
export const DELIVERY_ORDER_ALONE: Invariants = {
  step: (_before, plain, action, outcome) => deliveryOrder(plain, action, outcome),
  state: () => undefined,
};

export function plainQueue(queue: model.Queue): PlainQueue {
  return { ready: model.byId(model.ready(queue)), unacked: queue.unacked };
}

function plainAfter(before: model.Queue, plain: PlainQueue, action: Action): PlainQueue {
  const { ready, unacked } = plain;
  switch (action.op) {
    case "publish": {
      const { id, persistent, empty } = action;
      const message = { id, persistent, empty, inRam: true, indexed: persistent, redelivered: false, attempts: 0 };
      return { ready: [...ready, message], unacked };
    }
    case "fetch": {
      const taken = ready.slice(0, 1).map((message) => ({ ...message, redelivered: true }));
      return { ready: ready.slice(1), unacked: model.byId(unacked, taken) };
    }
    case "ack":
    case "requeue": {
      const back = action.op === "ack" ? [] : unacked.filter(({ id }) => id === action.id);
      return { ready: model.byId(ready, back), unacked: unacked.filter(({ id }) => id !== action.id) };
    }
    case "purge":
      return { ready: [], unacked };
    case "restart":
      return { ready: model.byId(unacked, ready).filter(({ persistent }) => persistent), unacked: [] };
    case "crash": {
      const known = model.byId(before.undurableAcks, unacked, ready, ...before.undurablePurges);
      const found = known.filter(({ id, persistent }) => persistent && action.survivors.includes(id));
      return { ready: found.map((each) => ({ ...each, redelivered: each.redelivered || "maybe" })), unacked: [] };
    }
    default:
      return plain;
  }
}

function deliveryOrder({ ready: [oldest] }: PlainQueue, action: Action, { delivery }: Outcome): Violation | undefined {
  if (action.op !== "fetch") return undefined;
  if (delivery?.id !== oldest?.id) {
    return violation("Order: a fetch gives the oldest ready message", oldest?.id ?? "none", delivery?.id ?? "none");
  }
  if (oldest === undefined || delivery === undefined) return undefined;
  if (delivery.redelivered === oldest.redelivered && delivery.attempts === oldest.attempts + 1) return undefined;
  const promise = "At least once: a delivery gives its redelivered flag and its attempts";
  return violation(promise, [oldest.redelivered, oldest.attempts + 1], [delivery.redelivered, delivery.attempts]);
}

function conservation(expected: PlainQueue, queue: model.Queue): Violation | undefined {
  const ready = model.ready(queue);
  if (sameMessages(expected.ready, ready) && sameMessages(expected.unacked, queue.unacked)) return undefined;
  const promise =
    sameMessages(expected.ready, model.byId(ready)) && sameMessages(expected.unacked, model.byId(queue.unacked))
      ? "Order: the lanes hold their messages oldest first"
      : "Conservation: no message is lost, repeated or changed";
  return violation(promise, describePlain(expected), describePlain({ ready, unacked: queue.unacked }));
}

function sameMessages(expected: model.Messages, actual: model.Messages): boolean {
  if (expected.length !== actual.length) return false;
  return expected.every(({ id, persistent, empty, redelivered }, at) => {
    const other = actual[at] as model.Message;
    return (
      id === other.id && persistent === other.persistent && empty === other.empty && redelivered === other.redelivered
    );
  });
}

function readCosts(before: model.Queue, action: Action, { next, reads, delivery }: Outcome): Violation | undefined {
  const body = delivery === undefined || delivery.state === "alpha" || delivery.empty ? 0 : 1;
  const opens = (action.op === "restart" || action.op === "crash") && next.q3.length > 0;
  const lastOfQ3 = action.op === "fetch" && before.q3.length === 1 && before.q3[0]?.id === delivery?.id;
  const index = opens || (lastOfQ3 && before.delta.length > 0) ? 1 : 0;
  if (reads.body === body && reads.index === index) return undefined;
  return violation(
    "Reads: a step reads only a paged body that it delivers, and a refill of q3",
    { body, index },
    reads,
  );
}

function durability(
  before: model.Queue,
  plain: PlainQueue,
  survivors: readonly number[],
  rules: Rules,
): Violation | undefined {
  const newest = survivors.at(-1) ?? -1;
  const lost = [...plain.unacked, ...plain.ready].find(
    ({ id, persistent }) => persistent && (id < newest || !before.unconfirmed.includes(id)) && !survivors.includes(id),
  );
  const objection = lost ? `message ${lost.id} is lost` : rules.crashObjection(before, survivors);
  if (objection === undefined) return undefined;
  return violation("Durability: a crash keeps a prefix, with every confirmed message", "a legal outcome", objection);
}

const LANE_STATES: readonly [model.Lane, (message: model.Message) => boolean][] = [
  ["q4", ({ inRam, indexed, persistent }) => inRam && indexed === persistent],
  ["q3", ({ inRam, indexed, persistent }) => !inRam && (indexed || !persistent)],
  ["delta", ({ inRam, indexed }) => !inRam && indexed],
  ["q2", ({ inRam, indexed, persistent }) => !inRam && indexed === persistent],
  ["q1", ({ inRam, indexed, persistent }) => inRam && indexed === persistent],
];

function structure(queue: model.Queue): Violation | undefined {
  const sizes = model.laneSizes(queue);
  const rule = model.brokenStructure(sizes);
  if (rule !== undefined) return violation(`Structure: ${rule}`, "that it holds", sizes);
  const [lane] = LANE_STATES.find(([name, belongs]) => !queue[name].every(belongs)) ?? [];
  return lane && violation("Structure: each lane holds only its own states", `those of ${lane}`, queue[lane]);
}

/** Fetches everything, which also totals the price of each state. */
function draining(start: model.Queue, rules: Rules): Violation | undefined {
  const ready = model.ready(start);
  const paid = { body: 0, index: 0 };
  let queue = start;
  for (const { id } of ready) {
    const { next, delivery, reads } = rules.fetch(queue);
    if (delivery?.id !== id)
      return violation("Draining: fetches reach every ready message", id, delivery?.id ?? "none");
    paid.body += reads.body;
    paid.index += reads.index;
    queue = next;
  }
  const body = ready.filter(({ inRam, empty }) => !inRam && !empty).length;
  const index = new Set(start.delta.map((message) => model.pageOf(start, message))).size;
  if (paid.body === body && paid.index === index) return undefined;
  return violation("Reads: a drain reads each paged body and each page of delta once", { body, index }, paid);
}

function describePlain({ ready, unacked }: PlainQueue): string {
  const [readyText, unackedText] = [ready, unacked].map((messages) =>
    messages.map(({ id, redelivered }) => (redelivered ? `${id} (redelivered: ${redelivered})` : id)).join(", "),
  );
  return `ready [${readyText}], unacked [${unackedText}]`;
}

function violation(promise: string, expected: unknown, actual: unknown): Violation {
  const text = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return { promise, expected: text(expected), actual: text(actual) };
}

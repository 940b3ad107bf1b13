// What the search checks. The reference is model/spec, which knows nothing of lanes or paging.
import * as model from "../../../model/index.js";
import type { Action, Outcome, Rules } from "./actions.js";
import { type Abstraction, type Contents, type Item, stepSpec, undurableOf } from "./refinement.js";

export interface Violation {
  readonly promise: string;
  readonly expected: string;
  readonly actual: string;
}

export interface Invariants {
  step(before: model.Queue, plain: Abstraction, action: Action, outcome: Outcome, rules: Rules): Violation | undefined;
  state(queue: model.Queue, rules: Rules): Violation | undefined;
}

export const EVERY_INVARIANT: Invariants = {
  step: (before, plain, action, outcome, rules) =>
    refines(plain, action, outcome) ??
    readCosts(before, action, outcome) ??
    (action.op === "crash" ? objection(before, action.survivors, rules) : undefined),
  state: (queue, rules) => structure(queue) ?? draining(queue, rules),
};

/** Checks only what a consumer can see, so that rules with a different layout of lanes can pass. */
export const DELIVERY_ORDER_ALONE: Invariants = {
  step: (_before, plain, action, outcome) => {
    const expected = action.op === "fetch" && stepSpec(plain, action, outcome);
    return expected && "rule" in expected ? refusal(action, expected) : undefined;
  },
  state: () => undefined,
};

const CONFIRMING: readonly Action["op"][] = ["confirm", "confirmAcks", "confirmPurge", "flush"];

function refines(plain: Abstraction, action: Action, outcome: Outcome): Violation | undefined {
  const expected = stepSpec(plain, action, outcome);
  if ("rule" in expected) return refusal(action, expected);
  const { next } = outcome;
  const ready = model.ready(next);
  if (!sameMessages(expected.ready, ready) || !sameMessages(expected.unacked, next.unacked)) {
    const promise =
      sameMessages(expected.ready, model.byId(ready)) && sameMessages(expected.unacked, model.byId(next.unacked))
        ? "Order: the lanes hold their messages oldest first"
        : "Conservation: no message is lost, repeated or changed";
    return violation(promise, describeContents(expected), describeContents({ ready, unacked: next.unacked }));
  }
  // Confirming only narrows what a crash may leave, and paging has no part in that.
  if (action.op === "page" || CONFIRMING.includes(action.op)) return undefined;
  const undurable = undurableOf(next, ready.concat(next.unacked));
  if (undurable === expected.undurable) return undefined;
  return violation("Durability: a crash may undo only what is not yet durable", expected.undurable, undurable);
}

const DURABILITY = "Durability: a crash keeps a prefix, with every confirmed message";

function refusal({ op }: Action, { rule, expected, actual }: model.spec.Breach): Violation {
  if (op === "crash") return violation(DURABILITY, expected, actual);
  if (op === "purge") return violation("Order: a purge counts the ready messages", expected, actual);
  return rule === "redelivered" || rule === "attempts"
    ? violation("At least once: a delivery gives its redelivered flag and its attempts", expected, actual)
    : violation("Order: a fetch gives the oldest ready message", expected, actual);
}

function sameMessages(expected: readonly Item[], actual: model.Messages): boolean {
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

function objection(before: model.Queue, survivors: readonly number[], rules: Rules): Violation | undefined {
  const why = rules.crashObjection(before, survivors);
  return why === undefined ? undefined : violation(DURABILITY, "a legal outcome", why);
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

/** Fetches every ready message, and checks the order and the total reads. */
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

function describeContents({ ready, unacked }: Omit<Contents, "undurable">): string {
  const [readyText, unackedText] = [ready, unacked].map((messages) =>
    messages.map(({ id, redelivered }) => (redelivered ? `${id} (redelivered: ${redelivered})` : id)).join(", "),
  );
  return `ready [${readyText}], unacked [${unackedText}]`;
}

function violation(promise: string, expected: unknown, actual: unknown): Violation {
  const text = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return { promise, expected: text(expected), actual: text(actual) };
}

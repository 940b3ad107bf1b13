import type { Queue, QueueErrorCode } from "../../../impl/index.js";

/** A call that must be refused whole, and change nothing. */
export interface Misuse {
  readonly text: string;
  readonly codes: readonly QueueErrorCode[];
  /** `held` is an unacked id if there is one, and `unknown` is not. */
  call(queue: Queue, ids: { readonly held: number; readonly unknown: number }): unknown;
}

const bad = (text: string, call: Misuse["call"]): Misuse => ({ text, codes: ["BAD_ARGUMENT"], call });
const unknown = (text: string, call: Misuse["call"]): Misuse => ({ text, codes: ["UNKNOWN_DELIVERY"], call });
const either = (text: string, call: Misuse["call"]): Misuse => ({
  text,
  codes: ["BAD_ARGUMENT", "UNKNOWN_DELIVERY"],
  call,
});

export const MISUSES: readonly Misuse[] = [
  unknown("ack(unknown)", (queue, ids) => queue.ack(ids.unknown)),
  unknown("ack([held, unknown])", (queue, ids) => queue.ack([ids.held, ids.unknown])),
  unknown("requeue(unknown)", (queue, ids) => queue.requeue(ids.unknown)),
  unknown("requeue([held, unknown])", (queue, ids) => queue.requeue([ids.held, ids.unknown])),
  either("ack([held, held])", (queue, ids) => queue.ack([ids.held, ids.held])),
  either("requeue([held, held])", (queue, ids) => queue.requeue([ids.held, ids.held])),
  either("ack(held + 0.5)", (queue, ids) => queue.ack(ids.held + 0.5)),
  either("ack(String(held))", (queue, ids) => queue.ack(String(ids.held) as never)),
  bad("publish(7)", (queue) => queue.publish(7 as never)),
  bad('publish("a", { persistent: "no" })', (queue) => queue.publish("a", { persistent: "no" as never })),
  bad('publishBatch(["a", null])', (queue) => queue.publishBatch(["a", null as never])),
  bad('publishBatch("ab")', (queue) => queue.publishBatch("ab" as never)),
  bad("fetchBatch(-1)", (queue) => queue.fetchBatch(-1)),
  bad("fetchBatch(1.5)", (queue) => queue.fetchBatch(1.5)),
  bad("fetchBatch(1, { maxBytes: -1 })", (queue) => queue.fetchBatch(1, { maxBytes: -1 })),
  bad("fetchBatch(1, { waitMs: NaN })", (queue) => queue.fetchBatch(1, { waitMs: Number.NaN })),
  bad("setMemoryLimit(-1)", (queue) => queue.setMemoryLimit(-1)),
  bad("setMemoryLimit(NaN)", (queue) => queue.setMemoryLimit(Number.NaN)),
];

const closed = (text: string, call: Misuse["call"]): Misuse => ({
  text: `${text} after close`,
  codes: ["CLOSED"],
  call,
});

export const CALLS_AFTER_CLOSE: readonly Misuse[] = [
  closed("publish", (queue) => queue.publish("a")),
  closed("publishBatch", (queue) => queue.publishBatch(["a"], { persistent: false })),
  closed("fetch", (queue) => queue.fetch()),
  closed("fetchBatch", (queue) => queue.fetchBatch(1)),
  closed("ack", (queue, ids) => queue.ack(ids.held)),
  closed("requeue", (queue, ids) => queue.requeue(ids.held)),
  closed("purge", (queue) => queue.purge()),
  closed("setMemoryLimit", (queue) => queue.setMemoryLimit(0)),
  closed("flush", (queue) => queue.flush()),
];

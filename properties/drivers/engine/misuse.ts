import { inspect } from "node:util";
import type { Queue, QueueErrorCode } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import { isPending, record } from "../../promises/calls.js";
import { describeError, FAULTS, hasCode, requireCause } from "../../promises/faults.js";
import { MEMORY } from "../../promises/memory.js";
import { requireEqual, Violation } from "../../promises/violation.js";
import type { StepOf } from "../../trace/schema.js";
import type { Rig } from "./rig.js";
import type { Session } from "./session.js";

/** A call that must be refused whole, and change nothing. */
interface Misuse {
  readonly text: string;
  readonly codes: readonly QueueErrorCode[];
  /** `held` is an unacked id and `dead` a dead one, if there is one. `unknown` is neither. */
  call(queue: Queue, ids: { readonly held: number; readonly dead: number; readonly unknown: number }): unknown;
}

const bad = (text: string, call: Misuse["call"]): Misuse => ({ text, codes: ["BAD_ARGUMENT"], call });
const unknown = (text: string, call: Misuse["call"]): Misuse => ({ text, codes: ["UNKNOWN_DELIVERY"], call });
const either = (text: string, call: Misuse["call"]): Misuse => ({
  text,
  codes: ["BAD_ARGUMENT", "UNKNOWN_DELIVERY"],
  call,
});

/** A body of the right type, whose memory was transferred away. */
function detached(): Uint8Array {
  const memory = new ArrayBuffer(1);
  const body = new Uint8Array(memory);
  structuredClone(memory, { transfer: [memory] });
  return body;
}

// Released traces choose from this list by `nth`, so new calls go in the next one.
const MISUSES: readonly Misuse[] = [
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

const badPublish = (options: object): Misuse =>
  bad(`publish("a", ${inspect(options)})`, (queue) => queue.publish("a", options));

const RETRY_MISUSES: readonly Misuse[] = [
  unknown("bury([held, unknown])", (queue, ids) => queue.bury([ids.held, ids.unknown])),
  unknown("bury(dead)", (queue, ids) => queue.bury(ids.dead)),
  unknown("ack(dead)", (queue, ids) => queue.ack(ids.dead)),
  unknown("requeue([held, dead], a delay)", (queue, ids) => queue.requeue([ids.held, ids.dead], { delayMs: 5 })),
  unknown("revive([dead, held])", (queue, ids) => queue.revive([ids.dead, ids.held])),
  either("revive([dead, dead])", (queue, ids) => queue.revive([ids.dead, ids.dead])),
  either("bury([held, held])", (queue, ids) => queue.bury([ids.held, ids.held])),
  bad("revive(null)", (queue) => queue.revive(null as never)),
  bad("bury(held, { reason: 7 })", (queue, ids) => queue.bury(ids.held, { reason: 7 as never })),
  bad("requeue(held, { delayMs: -1 })", (queue, ids) => queue.requeue(ids.held, { delayMs: -1 })),
  bad("requeue(held, { delay: 5 })", (queue, ids) => queue.requeue(ids.held, { delay: 5 } as never)),
  bad('browse({ from: "unacked" })', (queue) => queue.browse({ from: "unacked" as never }).next()),
  ...[-1, Number.NaN, Infinity, "5"].map((delayMs) => badPublish({ delayMs })),
  ...[0, -1, Number.NaN, "5"].map((ttlMs) => badPublish({ ttlMs })),
  ...[{ a: 1 }, ["a"], new Map([["a", "b"]]), "a", null].map((headers) => badPublish({ headers })),
  bad("publish(detached)", (queue) => queue.publish(detached())),
  bad('publishBatch(["a", detached])', (queue) => queue.publishBatch(["a", detached()])),
];

const closed = (text: string, call: Misuse["call"]): Misuse => ({
  text: `${text} after close`,
  codes: ["CLOSED"],
  call,
});

const CALLS_AFTER_CLOSE: readonly Misuse[] = [
  closed("publish", (queue) => queue.publish("a")),
  closed("publishBatch", (queue) => queue.publishBatch(["a"], { persistent: false })),
  closed("fetch", (queue) => queue.fetch()),
  closed("fetchBatch", (queue) => queue.fetchBatch(1)),
  closed("ack", (queue, ids) => queue.ack(ids.held)),
  closed("requeue", (queue, ids) => queue.requeue(ids.held)),
  closed("bury", (queue, ids) => queue.bury(ids.held)),
  closed("revive", (queue) => queue.revive()),
  closed("browse", (queue) => queue.browse().next()),
  closed("purge", (queue) => queue.purge()),
  closed("setMemoryLimit", (queue) => queue.setMemoryLimit(0)),
  closed("flush", (queue) => queue.flush()),
];

async function refuse(rig: Rig, { client, state }: Session, misuse: Misuse): Promise<void> {
  // The head's id serves as an unknown one, unless time passing could deliver it to a waiting consumer.
  const unknown = (state.isTimed ? undefined : spec.headId(state)) ?? spec.highestId(state) + 2 ** 20;
  const ids = { held: client.held.ids[0] ?? unknown, dead: client.dead[0] ?? unknown, unknown };
  const outcome = record({}, async () => (await misuse.call(client.queue, ids)) ?? true);
  await rig.idle();
  if (hasCode(outcome.error, ...misuse.codes)) return;
  const actual = outcome.error ? describeError(outcome.error) : "no error";
  throw new Violation(FAULTS.typedErrors, `${misuse.text} fails with ${misuse.codes.join(" or ")}`, actual);
}

export function misuse(rig: Rig, session: Session, { nth = 0, retries }: StepOf<"misuse">): Promise<void> {
  const misuses = retries ? RETRY_MISUSES : MISUSES;
  return refuse(rig, session, misuses[nth % misuses.length] as Misuse);
}

/** The `nth` kind of call is refused, and a second close does nothing. */
export async function useAfterClose(rig: Rig, session: Session, nth: number): Promise<void> {
  const { operations } = rig.meter.io;
  await refuse(rig, session, CALLS_AFTER_CLOSE[nth % CALLS_AFTER_CLOSE.length] as Misuse);
  const again = record({}, () => session.client.queue.close().then(() => true));
  await rig.idle();
  if (isPending(again)) throw new Violation(FAULTS.noHang, "a second close settles", "it is still pending");
  if (again.error) requireCause("a second close", again.error, rig.trouble);
  requireEqual(MEMORY.handles, "disk operations after close", 0, rig.meter.io.operations - operations);
}

import type { Queue, QueueErrorCode } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import { isPending, record } from "../../promises/calls.js";
import { describeError, FAULTS, hasCode, requireCause } from "../../promises/faults.js";
import { MEMORY } from "../../promises/memory.js";
import { requireEqual, Violation } from "../../promises/violation.js";
import type { Rig } from "./rig.js";
import type { Session } from "./session.js";

/** A call that must be refused whole, and change nothing. */
interface Misuse {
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
  closed("purge", (queue) => queue.purge()),
  closed("setMemoryLimit", (queue) => queue.setMemoryLimit(0)),
  closed("flush", (queue) => queue.flush()),
];

async function refuse(rig: Rig, { client, state }: Session, misuse: Misuse): Promise<void> {
  const unknown = spec.headId(state) ?? spec.highestId(state) + 2 ** 20;
  const ids = { held: client.held.ids[0] ?? unknown, unknown };
  const outcome = record({}, async () => (await misuse.call(client.queue, ids)) ?? true);
  await rig.idle();
  if (hasCode(outcome.error, ...misuse.codes)) return;
  const actual = outcome.error ? describeError(outcome.error) : "no error";
  throw new Violation(FAULTS.typedErrors, `${misuse.text} fails with ${misuse.codes.join(" or ")}`, actual);
}

export function misuse(rig: Rig, session: Session, nth: number): Promise<void> {
  return refuse(rig, session, MISUSES[nth % MISUSES.length] as Misuse);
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

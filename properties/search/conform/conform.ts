// Replays recordings of RabbitMQ's rabbit_variable_queue through the model, with the quotas that RabbitMQ used.
import * as model from "../../../model/index.js";
import { apply, type Outcome, type Rules } from "../explore/actions.js";
import type { RecordedStep, Recording } from "./recording.js";

export interface Difference {
  readonly line: number;
  /** From 1. */
  readonly step: number;
  readonly op: RecordedStep["op"];
  readonly field: string;
  readonly rabbitmq: string;
  readonly model: string;
}

export interface Conformance {
  recordings: number;
  /** Steps compared by every lane, state and read. */
  stepsInFull: number;
  /** Steps compared by what a client sees. */
  stepsByDelivery: number;
  deliveries: number;
  /** Deliveries that RabbitMQ flagged as redelivered. */
  redeliveries: number;
  /** The first difference in each recording that has one. */
  readonly differences: Difference[];
}

/** A field's value in RabbitMQ, then in the model. */
type Comparison = Record<string, readonly [unknown, unknown]>;

/** The model departs from RabbitMQ on purpose in where these put messages, or in what they read. */
const DEPARTURES: ReadonlySet<RecordedStep["op"]> = new Set(["requeue", "purge", "restart", "crash"]);

export function conform(recordings: readonly Recording[], rules: Rules = model): Conformance {
  const total = { recordings: recordings.length, stepsInFull: 0, stepsByDelivery: 0, deliveries: 0, redeliveries: 0 };
  const conformance: Conformance = { ...total, differences: [] };
  for (const recording of recordings) replay(recording, rules, conformance);
  return conformance;
}

function replay({ config, steps, line }: Recording, rules: Rules, conformance: Conformance): void {
  let queue = model.emptyQueue(config.segmentSize);
  let inFull = true;
  for (const [at, step] of steps.entries()) {
    inFull &&= !DEPARTURES.has(step.op);
    const outcome = perform(queue, step, rules);
    const comparison = {
      ...clientView(step, queue, outcome),
      ...(inFull ? innerView(step, queue, outcome) : {}),
    };
    conformance[inFull ? "stepsInFull" : "stepsByDelivery"]++;
    if (step.op === "fetch" && step.id !== null) conformance.deliveries++;
    if (step.op === "fetch" && step.redelivered) conformance.redeliveries++;
    for (const [field, values] of Object.entries(comparison)) {
      const [theirs, ours] = [JSON.stringify(values[0]), JSON.stringify(values[1])];
      if (theirs === ours) continue;
      conformance.differences.push({ line, step: at + 1, op: step.op, field, rabbitmq: theirs, model: ours });
      return;
    }
    // The recorder syncs before it crashes, so nothing is ever in doubt.
    queue = rules.flush(outcome.next).next;
  }
}

function perform(queue: model.Queue, step: RecordedStep, rules: Rules): Outcome {
  switch (step.op) {
    case "publish":
      return rules.publish(queue, [{ id: step.id, persistent: step.persistent, empty: false }]);
    case "ack":
    case "requeue":
      return rules[step.op](queue, unackedAmong(queue, step.ids));
    case "squeeze":
      return rules.page(queue, { held: step.acksPaged, alphas: step.alphasPaged, rolled: step.rolled });
    case "crash":
      return rules.crash(queue, idsOf(rules.mustSurvive(queue)));
    default:
      return apply(queue, { op: step.op, skippedIds: 0 }, rules);
  }
}

/** What holds however the lanes are arranged: deliveries, counts, and which messages are unacked. */
function clientView(step: RecordedStep, before: model.Queue, { next, delivery, purged }: Outcome): Comparison {
  const view: Comparison = {};
  if (step.op === "fetch") view.id = [step.id, delivery?.id ?? null];
  // RabbitMQ can lose this flag after a restart, so only its `true` is evidence.
  if (step.op === "fetch" && step.redelivered) view.redelivered = [true, Boolean(delivery?.redelivered)];
  if (step.op === "purge") view.count = [step.count, purged];
  if ("ids" in step) view.ids = [step.ids.toSorted((a, b) => a - b), unackedAmong(before, step.ids)];
  const inLanes = [step.q4, step.q3, step.q2, step.q1].flatMap(idsIn);
  view["ready messages"] = [inLanes.length + step.delta[1], model.ready(next).length];
  view["pending ids"] = [idsIn(step.pending), idsOf(next.unacked)];
  return view;
}

function innerView(step: RecordedStep, before: model.Queue, { next, reads }: Outcome): Comparison {
  const view: Comparison = {
    q4: [step.q4, written(next.q4)],
    q3: [step.q3, written(next.q3)],
    "delta's count": [step.delta[1], next.delta.length],
    q2: [step.q2, written(next.q2)],
    q1: [step.q1, written(next.q1)],
    pending: [step.pending, written(next.unacked)],
    storeReads: [step.storeReads, reads.body],
    indexReads: [step.indexReads, reads.index],
  };
  if (step.op === "squeeze") {
    // The model moves less than a quota if it runs out of messages, so compare what did move.
    const alphas = ({ q1, q4 }: model.Queue): number => q1.length + q4.length;
    view.acksPaged = [step.acksPaged, model.heldInRam(before).length - model.heldInRam(next).length];
    view.alphasPaged = [step.alphasPaged, alphas(before) - alphas(next)];
    view.rolled = [step.rolled, next.delta.length - before.delta.length];
  }
  return view;
}

function unackedAmong(queue: model.Queue, ids: readonly number[]): number[] {
  const wanted = new Set(ids);
  return idsOf(queue.unacked).filter((id) => wanted.has(id));
}

function idsOf(messages: model.Messages): number[] {
  return messages.map(({ id }) => id);
}

function idsIn(recorded: string): number[] {
  return (recorded.match(/\d+/g) ?? []).map(Number);
}

/** As the recorder writes them: "4ri 5r 6 7i". */
function written(messages: model.Messages): string {
  return messages.map(({ id, inRam, indexed }) => `${id}${inRam ? "r" : ""}${indexed ? "i" : ""}`).join(" ");
}

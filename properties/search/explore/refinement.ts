// Shows that the lanes refine the spec: seen as a plain list, each step of the lanes is one that the spec allows.
import * as model from "../../../model/index.js";
import type { Action, Outcome } from "./actions.js";

const { spec } = model;
type Entry = model.spec.Entry;

/** The part of a state that the lanes and the spec both have. Each list is oldest first. */
export interface Contents {
  readonly ready: readonly Item[];
  readonly unacked: readonly Item[];
  /** The ids of the publishes, acks and purges that a crash may undo. */
  readonly undurable: string;
}
export type Item = Pick<model.Message, "id" | "persistent" | "empty" | "redelivered">;

/** A state of the lanes, and the same state in the spec. */
export interface Abstraction {
  readonly lanes: model.Queue;
  readonly queue: model.spec.Queue;
  readonly contents: Contents;
}

const [NO_BYTES, ONE_BYTE] = [Buffer.alloc(0), Buffer.alloc(1)];
const messageOf = ({ id, persistent, empty }: model.Publication): model.spec.Message => ({
  serial: id,
  body: empty ? NO_BYTES : ONE_BYTE,
  persistent,
});

export function abstractionOf(lanes: model.Queue): Abstraction {
  const queue: model.spec.Draft = { ...spec.EMPTY };
  const entryOf = (message: model.Message): Entry => {
    const { id, redelivered, attempts } = message;
    queue.ids = spec.tree.set(queue.ids, id, id);
    return {
      ...spec.newEntry(messageOf(message), lanes.unconfirmed.includes(id) ? "unconfirmed" : "confirmed"),
      redelivered: redelivered === "maybe" ? "either" : redelivered,
      standing: { fewest: attempts, most: attempts },
    };
  };
  for (const message of model.ready(lanes)) spec.putReady(queue, entryOf(message));
  for (const message of lanes.unacked) queue.unacked = spec.tree.set(queue.unacked, message.id, entryOf(message));
  for (const message of lanes.undurableAcks) {
    queue.acked = spec.tree.set(queue.acked, message.id, { entry: entryOf(message), at: 0 });
  }
  queue.purges = lanes.undurablePurges.map((purged) => purged.map(entryOf));
  return { lanes, queue, contents: contentsOfSpec(queue) };
}

/** What the spec holds after the same step with the same answer, or why it does not allow that answer. */
export function stepSpec(before: Abstraction, action: Action, outcome: Outcome): Contents | model.spec.Breach {
  const stops = action.op === "crash" || action.op === "restart";
  const exchange = exchangeOf(before.lanes, action, outcome);
  if (exchange === undefined && !stops) return before.contents;
  const moves = exchange ? spec.movesOf({ startedAt: 0, endedAt: 0, ...exchange }, spec.VARQ_RULES) : [];
  const starts =
    action.op === "crash"
      ? [...spec.stop(before.queue, { by: "power" }, spec.VARQ_RULES)]
      : stops
        ? spec.stop({ ...before.queue, purges: [], safeThrough: Infinity }, { by: "close" }, spec.VARQ_RULES)
        : [before.queue];
  let objection: model.spec.Objection | undefined;
  for (const start of starts) {
    let queue: model.spec.Queue | undefined = start;
    for (const move of moves) {
      const next: ReturnType<model.spec.Move> = queue ? move(queue) : [];
      if (typeof next === "function") objection ??= next;
      queue = typeof next === "function" ? undefined : next[0];
    }
    if (queue) return contentsOfSpec(queue, stops);
  }
  return (objection as model.spec.Objection)();
}

/** Publishes and purges are left unanswered, since the lanes confirm them in steps of their own. */
function exchangeOf(
  lanes: model.Queue,
  action: Action,
  { delivery, purged }: Outcome,
): Pick<model.spec.Exchange, "call" | "answer"> | undefined {
  switch (action.op) {
    case "publish":
      return { call: { op: "publish", messages: [messageOf(action)] }, answer: { outcome: "cutOff" } };
    case "fetch": {
      const received = (delivery ? [delivery] : []).map((one) => {
        const { id, persistent, redelivered, attempts } = one;
        return { id, handle: id, body: messageOf(one).body, persistent, redelivered: redelivered !== false, attempts };
      });
      return { call: { op: "fetch" }, answer: { outcome: "done", received } };
    }
    case "ack":
    case "requeue":
      return { call: { op: action.op, handles: [action.id] }, answer: { outcome: "done" } };
    case "purge":
      return { call: { op: "purge" }, answer: { outcome: "cutOff", purged } };
    case "crash": {
      const received = action.survivors.map((id) => {
        const empty = model.maySurvive(lanes).some((message) => message.id === id && message.empty);
        return { id, handle: id, body: empty ? NO_BYTES : ONE_BYTE, redelivered: true };
      });
      return { call: { op: "list" }, answer: { outcome: "done", received } };
    }
    default:
      return undefined;
  }
}

function contentsOfSpec(queue: model.spec.Queue, isRecovered = false): Contents {
  const itemOf = ({ message: { serial, persistent, body }, redelivered }: Entry): Item => ({
    id: serial,
    persistent,
    empty: body.length === 0,
    redelivered: redelivered === "either" ? "maybe" : redelivered,
  });
  const idsOf = (entries: readonly Entry[]): number[] =>
    entries.filter(({ message }) => message.persistent).map(({ message }) => message.serial);
  const [ready, unacked] = [spec.readyEntries(queue), spec.unackedEntries(queue)];
  const unconfirmed = isRecovered ? [] : [...ready, ...unacked].filter(({ publish }) => publish === "unconfirmed");
  const acked = spec.tree.values(queue.acked).map(({ entry }) => entry);
  const undurable = spell(
    idsOf(unconfirmed).sort((a, b) => a - b),
    idsOf(acked),
    queue.purges.flatMap(idsOf),
  );
  return { ready: ready.map(itemOf), unacked: unacked.map(itemOf), undurable };
}

export function undurableOf(lanes: model.Queue, live: readonly Item[]): string {
  const idsOf = (messages: model.Messages): number[] => messages.map(({ id }) => id);
  const unconfirmed = lanes.unconfirmed.filter((id) => live.some((item) => item.id === id));
  return spell(unconfirmed, idsOf(lanes.undurableAcks), lanes.undurablePurges.flatMap(idsOf));
}

const spell = (publishes: number[], acks: number[], purges: number[]): string =>
  `publishes [${publishes}], acks [${acks}], purges [${purges}]`;

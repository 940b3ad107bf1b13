// The calls that move messages through the lanes: publish, fetch, ack, requeue and purge.
import {
  byId,
  headLane,
  type Message,
  type Messages,
  type Queue,
  ready,
  type State,
  splitFirstPage,
  stateOf,
} from "./queue.js";
import { type Step, step } from "./step.js";

export type Publication = Pick<Message, "id" | "persistent" | "empty">;

/** New messages are alphas. They may join q4 only if q3, delta, q2 and q1 are empty, which an empty q3 implies. */
export function publish(queue: Queue, publications: readonly Publication[]): Step {
  if (publications.length === 0) return step(queue);
  const messages = messagesOf(publications);
  const unconfirmed = queue.unconfirmed.concat(persistentOf(messages).map(({ id }) => id));
  return queue.q3.length === 0
    ? step({ ...queue, unconfirmed, q4: queue.q4.concat(messages) }, ["publish → q4"])
    : step({ ...queue, unconfirmed, q1: queue.q1.concat(messages) }, ["publish → q1"]);
}

export interface Fetched extends Step {
  /** The message as the consumer sees it, with the state that it was fetched from. Undefined if nothing is ready. */
  readonly delivery: (Message & { readonly state: State }) | undefined;
}

/** Delivers the oldest ready message. A body that is read for a delivery is not kept. */
export function fetch(queue: Queue): Fetched {
  const lane = headLane(queue);
  const head = queue[lane][0];
  if (head === undefined) return { delivery: undefined, ...step(queue) };

  const attempts = head.attempts + 1;
  const place = queue.unacked.findLastIndex(({ id }) => id < head.id) + 1;
  const unacked = queue.unacked.toSpliced(place, 0, { ...head, attempts, redelivered: true });
  const taken = { ...queue, unacked };
  taken[lane] = queue[lane].slice(1);
  // Refill now, not at the next fetch: a publish in between would see an empty q3 and overtake delta.
  const { next, handovers, reads } = lane === "q3" && taken.q3.length === 0 ? refill(taken) : step(taken);
  return {
    next,
    handovers: [`${lane} → consumer`, ...handovers],
    reads: { body: head.inRam || head.empty ? 0 : 1, index: reads.index },
    delivery: { state: stateOf(head, lane), ...head, attempts },
  };
}

/** Refills an empty q3 from delta, or else moves q1 to q4. An index page with no live entry is skipped unread. */
export function refill(queue: Queue): Step {
  if (queue.delta.length === 0) {
    return queue.q1.length === 0 ? step(queue) : step({ ...queue, q4: queue.q1, q1: [] }, ["q1 → q4"]);
  }
  const [q3, delta] = splitFirstPage(queue, queue.delta);
  const reads = { body: 0, index: 1 };
  return delta.length === 0 && queue.q2.length > 0
    ? step({ ...queue, q3: q3.concat(queue.q2), delta, q2: [] }, ["delta → q3", "q2 → q3"], reads)
    : step({ ...queue, q3, delta }, ["delta → q3"], reads);
}

export function ack(queue: Queue, ids: readonly number[]): Step {
  const [acked, unacked] = takeFrom(queue, "unacked", ids);
  return step({ ...queue, unacked, undurableAcks: byId(queue.undurableAcks, persistentOf(acked)) });
}

/** The messages wait, by id, ahead of the five lanes. Their bodies stay where they are. */
export function requeue(queue: Queue, ids: readonly number[]): Step {
  if (ids.length === 0) return step(queue);
  const [requeued, unacked] = takeFrom(queue, "unacked", ids);
  return step({ ...queue, unacked, returned: byId(queue.returned, requeued) }, ["consumer → returned"]);
}

/** Drops every ready message, and spares the unacked and the parked. */
export function purge(queue: Queue): Step & { readonly purged: number } {
  const dropped = ready(queue);
  const undurablePurges = [...queue.undurablePurges, persistentOf(dropped)];
  const next = { ...queue, returned: [], q4: [], q3: [], delta: [], q2: [], q1: [], undurablePurges };
  return { purged: dropped.length, ...step(next) };
}

export function persistentOf(messages: Messages): Messages {
  return messages.filter((message) => message.persistent);
}

export function messagesOf(publications: readonly Publication[]): Messages {
  return publications.map(({ id, persistent, empty }) => ({
    id,
    persistent,
    empty,
    inRam: true,
    indexed: persistent,
    redelivered: false,
    attempts: 0,
  }));
}

/** Gives the messages with these ids, and the rest. */
export function takeFrom(queue: Queue, from: "unacked" | "parked", ids: readonly number[]): [Messages, Messages] {
  const wanted = new Set(ids);
  const taken = queue[from].filter(({ id }) => wanted.has(id));
  if (taken.length !== ids.length) throw new RangeError(`[${ids.join(", ")}] are not distinct ${from} messages`);
  return [taken, queue[from].filter(({ id }) => !wanted.has(id))];
}

// Delayed and dead messages wait outside the lanes. `spec/time` says when they come back.
import { messagesOf, type Publication, persistentOf, takeFrom } from "./delivery.js";
import { byId, type Queue } from "./queue.js";
import { type Step, step } from "./step.js";

/** Messages with a delay never enter the five lanes. A persistent one keeps no body in RAM. */
export function publishDelayed(queue: Queue, publications: readonly Publication[]): Step {
  const messages = messagesOf(publications).map((message) => ({ ...message, inRam: !message.persistent }));
  const unconfirmed = queue.unconfirmed.concat(persistentOf(messages).map(({ id }) => id));
  return step({ ...queue, unconfirmed, parked: queue.parked.concat(messages) });
}

/** A burial, or a requeue with a delay. The bodies stay where they are. */
export function park(queue: Queue, ids: readonly number[]): Step {
  const [parked, unacked] = takeFrom(queue, "unacked", ids);
  return step({ ...queue, unacked, parked: byId(queue.parked, parked) });
}

/** The messages fall due, or are revived. */
export function unpark(queue: Queue, ids: readonly number[]): Step {
  const [back, parked] = takeFrom(queue, "parked", ids);
  return step({ ...queue, parked, returned: byId(queue.returned, back) });
}

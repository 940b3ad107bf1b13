export const PROMISES = {
  delivery: "Delivery: a published message is delivered",
  exclusive: "Delivery: an unacked message is not delivered a second time",
  order: "Order: a fetch gives the oldest ready message",
  integrity: "Integrity: the delivered bytes are those of a published message",
  requeue: "Requeue: a requeued message is delivered again",
  durability: "Durability: a confirmed message outlives restarts, kills and power loss until it is acked",
  acks: "Acks: an acked message never returns",
  redelivered: "Redelivery: `redelivered` says whether the message was fetched before",
  throws: "Calls: no call throws while the disk is healthy",
  hangs: "Calls: every call finishes",
  exits: "Calls: the queue does not end its process",
  shape: "Shape: a fetch gives { body, ack(), requeue?() } or undefined",
} as const;

/** A promise that the target broke. */
export class Broken extends Error {
  readonly promise: string;
  readonly expected: string;
  readonly actual: string;

  constructor(promise: keyof typeof PROMISES, expected: string, actual: string) {
    super(`expected ${expected}, but ${actual}`);
    this.promise = PROMISES[promise];
    this.expected = expected;
    this.actual = actual;
  }
}

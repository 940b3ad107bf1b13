/** A message is a body and an index entry, which is its place in the queue. */
export interface Message {
  /** Ids rise in publish order, and may jump. */
  readonly id: number;
  readonly persistent: boolean;
  /** An empty body needs no read. */
  readonly empty: boolean;
  /** The body is in RAM. */
  readonly inRam: boolean;
  /** The index entry is on disk: from the start if persistent, else once it has been through delta. */
  readonly indexed: boolean;
  /** Delivered before. A crash turns `false` into "maybe", and then either answer is right. */
  readonly redelivered: boolean | "maybe";
  /** Deliveries so far. They outlast a restart; `spec` says what a crash may do to them. */
  readonly attempts: number;
}

/** Always oldest first. */
export type Messages = readonly Message[];

export interface Queue {
  /** An index page is the ids that share `floor(id / pageEntries)`. */
  readonly pageEntries: number;

  /** Requeued, revived or fallen due. A requeued message is older than all in the five lanes; the others may not be. */
  readonly returned: Messages;
  /** Alphas: body and index entry in RAM. */
  readonly q4: Messages;
  /** Betas and gammas: body on disk, index entry in RAM. */
  readonly q3: Messages;
  /** Nothing in RAM. A real queue keeps a range and a count; the model lists what the disk holds. */
  readonly delta: Messages;
  /** Betas and gammas that are newer than delta. */
  readonly q2: Messages;
  /** The newest alphas. */
  readonly q1: Messages;
  readonly unacked: Messages;
  /** Delayed or dead. */
  readonly parked: Messages;

  // What a crash may still undo. Only persistent messages appear here.
  readonly unconfirmed: readonly number[];
  readonly undurableAcks: Messages;
  readonly undurablePurges: readonly Messages[];
}

/** From oldest to newest. */
export const LANES = ["returned", "q4", "q3", "delta", "q2", "q1"] as const;
export type Lane = (typeof LANES)[number];

export const STATES = ["alpha", "beta", "gamma", "delta"] as const;
export type State = (typeof STATES)[number];

export function emptyQueue(pageEntries: number): Queue {
  return {
    pageEntries,
    returned: [],
    q4: [],
    q3: [],
    delta: [],
    q2: [],
    q1: [],
    unacked: [],
    parked: [],
    unconfirmed: [],
    undurableAcks: [],
    undurablePurges: [],
  };
}

/** The messages waiting to be fetched, in the order that they will be. */
export function ready(queue: Queue): Messages {
  const inLanes = queue.q4.concat(queue.q3, queue.delta, queue.q2, queue.q1);
  const isOlder = (queue.returned.at(-1)?.id ?? -1) < (inLanes[0]?.id ?? Infinity);
  return isOlder ? queue.returned.concat(inLanes) : byId(queue.returned, inLanes);
}

/** Where the oldest ready message is, if there is one. */
export function headLane(queue: Queue): "returned" | "q4" | "q3" {
  const lane = queue.q4.length > 0 ? "q4" : "q3";
  return (queue.returned[0]?.id ?? Infinity) < (queue[lane][0]?.id ?? Infinity) ? "returned" : lane;
}

export function head(queue: Queue): Message | undefined {
  return queue[headLane(queue)][0];
}

export function stateOf(message: Message, lane: Lane | "unacked"): State {
  if (lane === "delta") return "delta";
  if (message.inRam) return "alpha";
  return message.indexed ? "gamma" : "beta";
}

export function pageOf(queue: Queue, message: Message): number {
  return Math.floor(message.id / queue.pageEntries);
}

/** Splits a lane into the messages in its head's index page, and the rest. */
export function splitFirstPage(queue: Queue, lane: Messages): [Messages, Messages] {
  const [head] = lane;
  const end = lane.findIndex((message) => head !== undefined && pageOf(queue, message) !== pageOf(queue, head));
  return end === -1 ? [lane, []] : [lane.slice(0, end), lane.slice(end)];
}

export function byId(...groups: Messages[]): Messages {
  return ([] as Messages).concat(...groups).sort((a, b) => a.id - b.id);
}

export function laneSizes(queue: Queue): Record<Lane, number> {
  const { returned, q4, q3, delta, q2, q1 } = queue;
  return { returned: returned.length, q4: q4.length, q3: q3.length, delta: delta.length, q2: q2.length, q1: q1.length };
}

/** Counts the ready messages by state. */
export function stateCounts(queue: Queue): Record<State, number> {
  const counts = { alpha: 0, beta: 0, gamma: 0, delta: 0 };
  for (const lane of LANES) for (const message of queue[lane]) counts[stateOf(message, lane)]++;
  return counts;
}

/** The structural rule that these lanes break, if any. The rules let a fetch look no further than q3. */
export function brokenStructure(sizes: Readonly<Record<Lane, number>>): string | undefined {
  if (sizes.q1 > 0 && sizes.q3 === 0) return "q1 holds messages only while q3 does";
  if (sizes.q2 > 0 && sizes.delta === 0) return "q2 holds messages only while delta does";
  if (sizes.delta > 0 && sizes.q3 === 0) return "delta holds messages only while q3 does";
  return undefined;
}

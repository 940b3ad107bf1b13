import type { Queue } from "./queue.js";

/** Every way that a message moves. "held" is unacked, returned or parked. */
export const HANDOVERS = [
  "publish → q4",
  "publish → q1",
  "held → disk",
  "q1 → q2",
  "q1 → q3",
  "q4 → q3",
  "q3 → delta",
  "q2 → delta",
  "delta → q3",
  "q2 → q3",
  "q1 → q4",
  "q4 → consumer",
  "q3 → consumer",
  "returned → consumer",
  "consumer → returned",
  "recovery → q3",
  "recovery → delta",
] as const;
export type Handover = (typeof HANDOVERS)[number];

export interface Reads {
  readonly body: number;
  readonly index: number;
}

/** What an operation did. */
export interface Step {
  readonly next: Queue;
  /** The moves between lanes that carried at least one message, in order. */
  readonly handovers: readonly Handover[];
  readonly reads: Reads;
}

export const NO_READS: Reads = { body: 0, index: 0 };

export function step(next: Queue, handovers: readonly Handover[] = [], reads: Reads = NO_READS): Step {
  return { next, handovers, reads };
}

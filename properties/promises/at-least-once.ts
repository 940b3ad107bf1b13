// An ack is durable after a flush or a close, and its write starts within 100 ms without them. A message whose ack or
// purge is durable never returns. `redelivered` is exact, but for a crash. The history checker checks the flags, and
// which messages return, against model/spec. The deadline of each ack is checked here.
import type { Delivered } from "./calls.js";
import type { Goals, Trouble } from "./observation.js";
import { listIds, Violation } from "./violation.js";

export const AT_LEAST_ONCE = {
  staysGone: "At least once: a transient, durably acked or purged message never returns",
  ackDelay: "At least once: an ack is on its way to disk within 100 ms",
  ackRetry:
    "At least once: an ack held up by a full disk or a passing fault is written within a second after it clears",
  flags: "At least once: redelivered and attempts are exact",
} as const;

export const ACK_DELAY_MS = 100;
const LONGEST_RETRY_MS = 1000;

/** `atMs` is on the clock of `Rig.waitedMs`, which runs only while the disk is idle. */
export interface TimedAck {
  readonly ids: readonly number[];
  readonly atMs: number;
}

/** Acks made up to this time have reached the cache, so that only a power loss can undo them. */
export function acksWrittenThrough(nowMs: number, trouble: Trouble, lastFailureMs: number): number {
  if (trouble.hadNonReadIoError || trouble.isDamaged) return -Infinity;
  const mayBeRetrying =
    (trouble.wasFull || trouble.hasFailed) && nowMs - lastFailureMs < LONGEST_RETRY_MS + ACK_DELAY_MS;
  return mayBeRetrying ? -Infinity : nowMs - ACK_DELAY_MS;
}

/** `survivors` are the messages found after a kill. */
export function checkAcksWritten(
  overdue: readonly TimedAck[],
  survivors: readonly Delivered[],
  metShortage: boolean,
): void {
  if (overdue.length === 0) return;
  const acked = new Set(overdue.flatMap(({ ids }) => ids));
  const back = survivors.map(({ id }) => id).filter((id) => acked.has(id));
  const claim = metShortage ? AT_LEAST_ONCE.ackRetry : AT_LEAST_ONCE.ackDelay;
  if (back.length > 0) throw new Violation(claim, `${listIds(back)} stay acked after a kill`, "they are back");
}

export const AT_LEAST_ONCE_GOALS: Goals = {
  "a message redelivered": ({ delivered }) => delivered.some(({ redelivered }) => redelivered),
};

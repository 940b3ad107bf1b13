import type { Mark } from "./change.js";
import { KIND, kindOf, type Stamp, timeOf } from "./stamp.js";

/** The attempts and due time of a live message for which the journal has no mark. */
export function impliedMark(id: number, stamp: Stamp, takenBelow: number): Mark {
  const isDelayed = kindOf(stamp) === KIND.delayed;
  return {
    id,
    attempts: Number(!isDelayed && id < takenBelow),
    dueAt: isDelayed ? timeOf(stamp) : 0,
    reason: undefined,
  };
}

/** Whether the message is buried or was requeued with a delay, and so is kept out of the lanes. */
export function isParked({ dueAt, reason }: Mark): boolean {
  return dueAt > 0 || reason !== undefined;
}

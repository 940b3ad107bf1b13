// Delays, deadlines and burial. A call sees the wall clock as a span, since the clock may move or jump while it runs.
//
//   delayed ── the clock reaches its due time ──> ready ── expired, and the oldest ──> dropped, as by an ack
//      ^                                          │   ^
//      └───────── requeue with a delay ───── unacked   └── revive ── dead <── bury ── unacked
import type { Span } from "./calls.js";
import { changed, type Draft, draftOf, dropReady, type Entry, idOf, isInDoubt, putReady, type Queue } from "./queue.js";
import { later, type Standing } from "./standing.js";
import { above, remove, set, sizeOf, values } from "./tree.js";

export const deadlineOf = ({ message: { ttlMs }, published }: Entry): Span | undefined =>
  ttlMs === undefined ? undefined : later(published, ttlMs);

export const mayBeExpired = ({ clock }: Queue, entry: Entry): boolean =>
  clock !== undefined && (deadlineOf(entry)?.from ?? Infinity) <= clock.to;

export const isExpired = ({ clock }: Queue, entry: Entry): boolean =>
  clock !== undefined && (deadlineOf(entry)?.to ?? Infinity) <= clock.from;

/** Whether the entry may still be delayed. The spec moves an entry into `line` as soon as it may be due. */
export const mayWait = ({ clock }: Queue, { standing }: Entry): boolean =>
  clock !== undefined && (standing.due?.to ?? -Infinity) > clock.from;

/** Whether a correct fetch may skip the entry. */
export const mayBeSkipped = (queue: Queue, entry: Entry): boolean =>
  isInDoubt(entry) || mayWait(queue, entry) || mayBeExpired(queue, entry);

/** The entry with a new standing. The old one is kept, since a crash may undo the change. */
export const restood = (entry: Entry, standing: Standing, at: number): Entry =>
  changed(entry, { standing, changes: { before: entry.standing, at, earlier: entry.changes } });

/** Puts the entry among the ready, the delayed or the dead, according to its standing. */
export function place(queue: Draft, entry: Entry): void {
  const { message, standing } = entry;
  const { due, mayBeDue, reason } = standing;
  queue.isTimed ||= (due ?? reason ?? message.delayMs ?? message.ttlMs) !== undefined;
  if (reason !== undefined) queue.dead = set(queue.dead, idOf(queue, entry) ?? -1, entry);
  else if (due && !mayBeDue) {
    queue.delayed = set(queue.delayed, message.serial, entry);
    queue.firstDue = Math.min(queue.firstDue, due.from);
  } else {
    putReady(queue, entry);
    queue.lastDue = Math.max(queue.lastDue, due?.to ?? -Infinity);
  }
}

/** Applies what may happen with no call while the clock is within `clock`: messages fall due, or expire. */
export function passTime(before: Queue, clock: Span): Queue {
  if (!before.isTimed) return before;
  const queue = draftOf(before);
  queue.clock = clock;
  if (clock.to >= queue.firstDue) fallDue(queue, clock);
  // Only the oldest ready message is dropped, but any of those in doubt may be the oldest.
  for (let at = above(queue.line, -1), taken = 0; at; at = above(queue.line, at.key)) {
    const entry = at.value;
    if (!entry.mayBeDropped && mayBeExpired(queue, entry)) {
      dropReady(queue, entry);
      putReady(queue, changed(entry, { mayBeDropped: true }));
    } else if (!mayBeSkipped(queue, entry) && ++taken > queue.unseenTakes) break;
  }
  return queue;
}

function fallDue(queue: Draft, clock: Span): void {
  queue.firstDue = Infinity;
  for (const entry of values(queue.delayed)) {
    const { from } = entry.standing.due as Span;
    if (from > clock.to) queue.firstDue = Math.min(queue.firstDue, from);
    else {
      queue.delayed = remove(queue.delayed, entry.message.serial);
      place(queue, changed(entry, { standing: { ...entry.standing, mayBeDue: true } }));
    }
  }
}

/** The entries in the line that the queue may still count as delayed. */
export function maybeDelayed(queue: Queue): Entry[] {
  if (queue.lastDue <= (queue.clock?.from ?? Infinity)) return [];
  return values(queue.line).filter((entry) => mayWait(queue, entry));
}

export function countsOf(queue: Queue): { leastReady: number; mostReady: number; unacked: number } {
  const mostReady = sizeOf(queue.line) + sizeOf(queue.floating);
  const doubts = queue.doubts + maybeDelayed(queue).filter((entry) => !isInDoubt(entry)).length;
  return { leastReady: Math.max(mostReady - doubts - queue.unseenTakes, 0), mostReady, unacked: sizeOf(queue.unacked) };
}

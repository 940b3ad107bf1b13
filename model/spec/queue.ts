// One state that a correct queue may be in. Independent uncertainties are flags on the entries, so that n of them need
// one state and not 2^n.
import type { Message, Span } from "./calls.js";
import { type Change, FRESH, later, type Standing, sameChanges, sameSpan, sameStanding } from "./standing.js";
import { above, below, equal, get, remove, set, type Tree, values } from "./tree.js";

export interface Entry {
  readonly message: Message;
  /** Its publish took effect between these moments. Two that overlap may be in either order. */
  readonly startedAt: number;
  readonly endedAt: number;
  /** "failed" also stands for a purge or an ack that failed. Such a message is never owed. */
  readonly publish: "confirmed" | "unconfirmed" | "failed";
  /** The message may be missing, independently of any other. */
  readonly optional: boolean;
  /** A crash may have lost it, but only with every later message up to this serial. Otherwise -1. */
  readonly tailEnd: number;
  /** It may come at any place in the order. */
  readonly floating: boolean;
  readonly redelivered: boolean | "either";
  /** What the wall clock read at its publish. */
  readonly published: Span;
  readonly standing: Standing;
  readonly changes: Change | undefined;
  /** Every standing that it may have, from a stop until it is next seen. */
  readonly others: readonly Standing[] | undefined;
  /** It may have been the oldest ready message while expired, so the queue may have dropped it. */
  readonly mayBeDropped: boolean;
  /** The last event that could have lost it. This decides which rule a loss is reported under. */
  readonly since: "publish" | "requeue" | "stop";
}

/** An entry that cannot be delivered now, but may come back after a stop. */
export interface Absent {
  readonly entry: Entry;
  readonly returns: "surely" | "maybe" | "maybeAfterPowerLoss";
}

/** Trees are by serial, unless they say otherwise. */
export interface Queue {
  /** The ready messages that are not `floating`. */
  readonly line: Tree<Entry>;
  readonly floating: Tree<Entry>;
  /** How many ready messages may be missing. See `isInDoubt`. */
  readonly doubts: number;
  /** By handle. */
  readonly unacked: Tree<Entry>;
  /** Acks that a crash may undo, each by itself. */
  readonly acked: Tree<{ readonly entry: Entry; readonly at: number }>;
  /** Purges that a crash may undo, each as a whole. */
  readonly purges: readonly (readonly Entry[])[];
  readonly absent: Tree<Absent>;
  /** How many messages unanswered fetches may have taken. */
  readonly unseenTakes: number;
  /** The ids that the queue has reported. */
  readonly ids: Tree<number>;
  /** With the prefix rule, no crash loses a message up to this serial. */
  readonly safeThrough: number;
  /** No later call takes effect before this moment. */
  readonly now: number;

  readonly delayed: Tree<Entry>;
  /** By id. */
  readonly dead: Tree<Entry>;
  /** Some message has had a delay, a deadline or a burial. If none has, the clock is not kept. */
  readonly isTimed: boolean;
  /** What the wall clock read during the latest call. */
  readonly clock: Span | undefined;
  /** The earliest due time in `delayed`, and the latest in `line`. They are only bounds, kept to save a search. */
  readonly firstDue: number;
  readonly lastDue: number;
  /** A change of standing made before `flushedAt` survives a power loss, and one before `writtenAt` a kill. */
  readonly flushedAt: number;
  readonly writtenAt: number;
  /** The messages up to this serial have lived through a crash. */
  readonly crashedThrough: number;
}

/** A copy of a queue, which the function that made it may still change. */
export type Draft = { -readonly [Key in keyof Queue]: Queue[Key] };

export const EMPTY: Queue = {
  line: undefined,
  floating: undefined,
  doubts: 0,
  unacked: undefined,
  acked: undefined,
  purges: [],
  absent: undefined,
  unseenTakes: 0,
  ids: undefined,
  safeThrough: -1,
  now: 0,
  delayed: undefined,
  dead: undefined,
  isTimed: false,
  clock: undefined,
  firstDue: Infinity,
  lastDue: -Infinity,
  flushedAt: 0,
  writtenAt: 0,
  crashedThrough: -1,
};

const ANY_TIME: Span = { from: 0, to: Infinity };

export function newEntry(
  message: Message,
  publish: Entry["publish"],
  startedAt = 0,
  endedAt = 0,
  floating = false,
  published: Span = ANY_TIME,
): Entry {
  const optional = publish === "failed";
  return {
    message,
    startedAt,
    endedAt,
    publish,
    optional,
    tailEnd: -1,
    floating,
    redelivered: false,
    published,
    standing: message.delayMs ? { ...FRESH, due: later(published, message.delayMs) } : FRESH,
    changes: undefined,
    others: undefined,
    mayBeDropped: false,
    since: "publish",
  };
}

// Here and in `changed` each field is listed: a spread of a spread is several times slower, and each delivery calls
// both.
export function draftOf(queue: Queue): Draft {
  const { line, floating, doubts, unacked, acked, purges, absent, unseenTakes, ids, safeThrough, now } = queue;
  const { delayed, dead, isTimed, clock, firstDue, lastDue, flushedAt, writtenAt, crashedThrough } = queue;
  // biome-ignore format: one name per line would make a plain copy look long
  return {
    line, floating, doubts, unacked, acked, purges, absent, unseenTakes, ids, safeThrough, now,
    delayed, dead, isTimed, clock, firstDue, lastDue, flushedAt, writtenAt, crashedThrough,
  };
}

export function changed(
  entry: Entry,
  changes: Partial<Omit<Entry, "message" | "startedAt" | "endedAt" | "published">>,
): Entry {
  return {
    message: entry.message,
    startedAt: entry.startedAt,
    endedAt: entry.endedAt,
    publish: changes.publish ?? entry.publish,
    optional: changes.optional ?? entry.optional,
    tailEnd: changes.tailEnd ?? entry.tailEnd,
    floating: changes.floating ?? entry.floating,
    redelivered: changes.redelivered ?? entry.redelivered,
    published: entry.published,
    standing: changes.standing ?? entry.standing,
    changes: "changes" in changes ? changes.changes : entry.changes,
    others: "others" in changes ? changes.others : entry.others,
    mayBeDropped: changes.mayBeDropped ?? entry.mayBeDropped,
    since: changes.since ?? entry.since,
  };
}

export const isInDoubt = (entry: Entry): boolean => entry.optional || entry.tailEnd >= 0 || entry.mayBeDropped;

export function putReady(queue: Draft, entry: Entry): void {
  if (entry.floating) queue.floating = set(queue.floating, entry.message.serial, entry);
  else queue.line = set(queue.line, entry.message.serial, entry);
  if (isInDoubt(entry)) queue.doubts++;
}

export function dropReady(queue: Draft, entry: Entry): void {
  if (entry.floating) queue.floating = remove(queue.floating, entry.message.serial);
  else queue.line = remove(queue.line, entry.message.serial);
  if (isInDoubt(entry)) queue.doubts--;
}

export function putAbsent(queue: Draft, entry: Entry, returns: Absent["returns"]): void {
  queue.absent = set(queue.absent, entry.message.serial, { entry, returns });
}

/** Oldest first, then those that float. */
export const readyEntries = (queue: Queue): Entry[] => values(queue.floating, values(queue.line));

/** The ready messages, if `count` shows that all of those in doubt are present, or that none is. */
export function readyByCount(queue: Queue, count: number): Entry[] | undefined {
  const all = readyEntries(queue);
  return [all, all.filter((entry) => !isInDoubt(entry))].find(({ length }) => length === count);
}

export const unackedEntries = (queue: Queue): Entry[] => values(queue.unacked);

export const parkedEntries = (queue: Queue): Entry[] => values(queue.dead, values(queue.delayed));

export const liveEntries = (queue: Queue): Entry[] =>
  values(queue.unacked, readyEntries(queue)).concat(parkedEntries(queue));

/** The id of the oldest ready message. */
export const headId = (queue: Queue): number | undefined => get(queue.ids, above(queue.line, -1)?.key ?? -1);

export const idOf = (queue: Queue, { message }: Entry): number | undefined => get(queue.ids, message.serial);

export const highestId = (queue: Queue): number => below(queue.ids, Infinity)?.value ?? -1;

/** An entry's state in outline, without its body, age, times or reason. */
export function traitsOf(entry: Entry): string {
  const { publish, optional, tailEnd, floating, redelivered, standing, mayBeDropped, message } = entry;
  const time = `${standing.fewest} ${standing.most} ${standing.mayBeDue} ${mayBeDropped} ${entry.others?.length}`;
  return `${publish} ${optional} ${tailEnd} ${floating} ${redelivered} ${message.persistent} ${time}`;
}

const sameEntry = (a: Entry, b: Entry): boolean =>
  a.message === b.message &&
  traitsOf(a) === traitsOf(b) &&
  sameStanding(a.standing, b.standing) &&
  sameChanges(a.changes, b.changes) &&
  (a.others ?? []).every((other, at) => sameStanding(other, b.others?.[at]));

/** Whether both allow the same futures, so that a search may drop one. Fields that only save a search are left out. */
export function isSame(a: Queue, b: Queue): boolean {
  return (
    a.unseenTakes === b.unseenTakes &&
    a.now === b.now &&
    a.safeThrough === b.safeThrough &&
    a.flushedAt === b.flushedAt &&
    a.writtenAt === b.writtenAt &&
    a.crashedThrough === b.crashedThrough &&
    a.isTimed === b.isTimed &&
    sameSpan(a.clock, b.clock) &&
    a.purges === b.purges &&
    equal(a.line, b.line, sameEntry) &&
    equal(a.floating, b.floating, sameEntry) &&
    equal(a.delayed, b.delayed, sameEntry) &&
    equal(a.dead, b.dead, sameEntry) &&
    equal(a.unacked, b.unacked, sameEntry) &&
    equal(a.acked, b.acked, (x, y) => x.at === y.at && sameEntry(x.entry, y.entry)) &&
    equal(a.absent, b.absent, (x, y) => x.returns === y.returns && sameEntry(x.entry, y.entry)) &&
    equal(a.ids, b.ids, Object.is)
  );
}

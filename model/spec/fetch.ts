// A fetch may give a message only if every older ready message may be missing, expired or not yet due.
import { breach, type Objection, whyNot, whyNotEmpty } from "./breach.js";
import type { Call, Exchange, Received, Rules } from "./calls.js";
import { fits, standingsOf } from "./match.js";
import {
  changed,
  type Draft,
  draftOf,
  dropReady,
  EMPTY,
  type Entry,
  idOf,
  isInDoubt,
  putAbsent,
  putReady,
  type Queue,
  readyEntries,
  traitsOf,
} from "./queue.js";
import { counted, narrowed } from "./standing.js";
import { mayBeExpired, mayBeSkipped, mayWait, place } from "./time.js";
import { above, below, get, set, values } from "./tree.js";

export function deliver(queue: Queue, received: Received, exchange: Exchange, rules: Rules): Queue[] | Objection {
  if (received.body === undefined && !hasId(queue, received.id)) return [excuseUnnumbered(queue)];
  const next: Queue[] = [];
  for (const entry of candidates(queue, received, rules)) {
    const taken = take(queue, entry, received, exchange, rules);
    if (taken) next.push(taken);
  }
  return next.length > 0 ? next : () => whyNot(queue, received, exchange, rules);
}

function take(before: Queue, entry: Entry, received: Received, exchange: Exchange, rules: Rules): Queue | undefined {
  const { call, startedAt, endedAt } = exchange;
  const queue = draftOf(before);
  queue.now = Math.max(before.now, startedAt, entry.startedAt);
  const { serial } = entry.message;
  for (let at = above(before.line, -1); !entry.floating && at && at.key < serial; at = above(before.line, at.key)) {
    if (precedes(at.value, entry) && !passOver(queue, at.value, exchange, serial)) return undefined;
  }
  dropReady(queue, entry);
  const known = narrowed(standingsOf(entry), received);
  const isFetch = call.op === "fetch";
  const held = changed(entry, {
    optional: false,
    tailEnd: -1,
    mayBeDropped: false,
    redelivered: isFetch || entry.redelivered,
    standing: isFetch ? counted(known, 1) : known,
    // Where attempts do not last, a record of changes would only keep equal states apart.
    changes:
      isFetch && rules.lastingAttempts
        ? { before: entry.standing, at: call.waits ? endedAt : startedAt, earlier: entry.changes }
        : undefined,
    others: undefined,
  });
  queue.unacked = set(queue.unacked, received.handle, held);
  if (received.id !== undefined && idOf(queue, entry) === undefined) queue.ids = set(queue.ids, serial, received.id);
  return queue;
}

/** Overlapping publishes may be in either order, but the messages of one batch keep theirs. */
const precedes = (older: Entry, newer: Entry): boolean =>
  older.endedAt <= newer.startedAt || older.startedAt === newer.startedAt;

/**
 * Explains why the queue skipped `entry` and gave the newer message `serial`, or nothing. Updates `queue` to match, and
 * returns false if there is no explanation.
 */
function passOver(queue: Draft, entry: Entry, { endedAt }: Exchange, serial = Infinity): boolean {
  const mayBeDropped = entry.mayBeDropped || mayBeExpired(queue, entry);
  if (mayWait(queue, entry)) {
    dropReady(queue, entry);
    putReady(queue, changed(entry, { mayBeDropped }));
    return true;
  }
  if (mayBeDropped && entry.publish !== "failed")
    queue.acked = set(queue.acked, entry.message.serial, { entry, at: endedAt });
  else if (entry.optional || (entry.tailEnd >= 0 && serial > entry.tailEnd)) {
    // Its removal may not be durable, and any later open may find what a failed publish left on the disk.
    putAbsent(queue, entry, entry.publish === "failed" ? "maybe" : "maybeAfterPowerLoss");
  } else if (queue.unseenTakes-- > 0) putAbsent(queue, entry, "surely");
  else return false;
  dropReady(queue, entry);
  return true;
}

/**
 * The entries that the delivery could be. Of entries that differ only in age, only the oldest is tried: choosing it
 * allows every future that the others do.
 */
function candidates(queue: Queue, received: Received, rules: Rules): Entry[] {
  if (received.serial !== undefined) {
    const entry = get(queue.line, received.serial) ?? get(queue.floating, received.serial);
    return entry && fits(queue, entry, received, rules) ? [entry] : [];
  }
  const found: Entry[] = [];
  const earliestEnds = new Map<string, number>();
  let owed = 0;
  let barrier = 0;
  for (let at = above(queue.line, -1); at; ) {
    const entry = at.value;
    if (owed > queue.unseenTakes && entry.startedAt >= barrier) break;
    if (fits(queue, entry, received, rules)) {
      if (rules.numbered && (entry.publish === "failed" || idOf(queue, entry) !== undefined)) return [...found, entry];
      if (isOldestOfItsKind(entry, owed, earliestEnds)) found.push(entry);
    }
    if (!mayBeSkipped(queue, entry) && owed++ <= queue.unseenTakes) barrier = Math.max(barrier, entry.endedAt);
    const mayLackAlone = entry.optional || entry.mayBeDropped || queue.unseenTakes > 0;
    at = above(queue.line, mayLackAlone ? at.key : Math.max(at.key, entry.tailEnd));
  }
  for (const entry of values(queue.floating)) {
    if (fits(queue, entry, received, rules) && isOldestOfItsKind(entry, -1, earliestEnds)) found.push(entry);
  }
  return found;
}

function isOldestOfItsKind(entry: Entry, owedAhead: number, earliestEnds: Map<string, number>): boolean {
  const kind = `${owedAhead} ${traitsOf(entry)}`;
  if ((earliestEnds.get(kind) ?? Infinity) <= entry.endedAt) return false;
  earliestEnds.set(kind, entry.endedAt);
  return true;
}

function hasId(queue: Queue, id = -1): boolean {
  for (let at = above(queue.line, -1); at; at = above(queue.line, at.key)) {
    const known = idOf(queue, at.value) ?? -1;
    if (known >= id) return known === id;
  }
  return false;
}

/** A damage report may name a message that had already left the queue, or one whose id was never reported. */
function excuseUnnumbered(before: Queue): Queue {
  let at = above(before.line, -1);
  while (at?.value.optional) at = above(before.line, at.key);
  if (at === undefined || idOf(before, at.value) !== undefined) return before;
  const queue = draftOf(before);
  dropReady(queue, at.value);
  putReady(queue, changed(at.value, { optional: true }));
  return queue;
}

/** A fetch stops only at its bounds, or when nothing is ready. */
export function endFetch(queue: Queue, call: Call & { op: "fetch" }, exchange: Exchange): Queue[] | Objection {
  const { max = 1, maxBytes = Infinity } = call;
  const { received = [], mayBeShort } = exchange.answer;
  const count = received.length;
  if (count === 0) return findEmpty({ ...queue, now: Math.max(queue.now, exchange.startedAt) }, exchange);
  if (received[0]?.body === undefined) return [queue];
  const bytes = received.reduce((sum, { body }) => sum + (body?.length ?? 0), 0);
  if (count > max || (count > 1 && bytes > maxBytes)) {
    return () => breach("batch", `at most ${max} deliveries within ${maxBytes} bytes`, `${count}, of ${bytes} bytes`);
  }
  if (count === max || mayBeShort || queue.unseenTakes > 0) return [queue];
  for (let at = above(queue.line, -1); at; at = above(queue.line, at.key)) {
    if (bytes + at.value.message.body.length > maxBytes) break;
    if (!mayBeSkipped(queue, at.value))
      return () => breach("batch", "the next ready message too", `only ${count} deliveries`);
  }
  return [queue];
}

function findEmpty(before: Queue, exchange: Exchange): Queue[] | Objection {
  const queue = draftOf(before);
  for (const entry of readyEntries(before)) {
    if (entry.endedAt <= queue.now && !passOver(queue, entry, exchange)) return () => whyNotEmpty(before, entry);
  }
  return [queue];
}

/** What an open holds now counts as confirmed, and everything else as gone: no later recovery may differ. */
export function endList(before: Queue, { isNew }: Call & { op: "list" }): Queue[] | Objection {
  const lost = readyEntries(before).find((entry) => !isInDoubt(entry));
  if (lost) return () => whyNotEmpty(before, lost);
  const queue = draftOf(EMPTY);
  queue.now = before.now;
  queue.crashedThrough = before.crashedThrough;
  const highest = below(before.ids, Infinity);
  if (highest && !isNew) queue.ids = set(queue.ids, highest.key, highest.value);
  for (const entry of values(before.unacked)) {
    const id = idOf(before, entry);
    if (id !== undefined) queue.ids = set(queue.ids, entry.message.serial, id);
    place(queue, changed(entry, { publish: "confirmed" }));
  }
  return [queue];
}

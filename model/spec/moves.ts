// What each call does to a queue.
import { breach, type Objection } from "./breach.js";
import { browse } from "./browse.js";
import type { Exchange, Message, Rules } from "./calls.js";
import { deliver, endFetch, endList } from "./fetch.js";
import {
  changed,
  type Draft,
  draftOf,
  type Entry,
  highestId,
  idOf,
  newEntry,
  putAbsent,
  putReady,
  type Queue,
  readyEntries,
} from "./queue.js";
import { counted, FRESH, later } from "./standing.js";
import { countsOf, mayBeSkipped, maybeDelayed, mayWait, passTime, place, restood } from "./time.js";
import { get, remove, set, values } from "./tree.js";

/** Gives each state that can follow, or the reason why none can. */
export type Move = (queue: Queue) => readonly Queue[] | Objection;

/** The moves that make up one call. They are applied together, with no other call's in between. */
export function movesOf(exchange: Exchange, rules: Rules): Move[] {
  const { clock } = exchange.answer;
  const moves = ownMovesOf(exchange, rules);
  return clock ? [(queue) => [passTime(queue, clock)], ...moves] : moves;
}

function ownMovesOf(exchange: Exchange, rules: Rules): Move[] {
  const { call, answer } = exchange;
  if (answer.outcome === "refused") return [];
  const isDone = answer.outcome === "done";
  switch (call.op) {
    case "publish":
      return [(queue) => publish(queue, call.messages, exchange, rules)];
    case "fetch":
    case "list": {
      const max = call.op === "fetch" ? (call.max ?? 1) : 0;
      if (!isDone) return [(queue) => [{ ...queue, unseenTakes: queue.unseenTakes + max }]];
      const moves = (answer.received ?? []).map(
        (one): Move =>
          (queue) =>
            deliver(queue, one, exchange, rules),
      );
      moves.push((queue) => (call.op === "list" ? endList(queue, call) : endFetch(queue, call, exchange)));
      return moves;
    }
    case "ack":
      return [(queue) => [ack(queue, call.handles, exchange, rules)]];
    case "requeue":
      return [(queue) => [requeue(queue, call.handles, call.delayMs, exchange, rules)]];
    case "bury":
      return [(queue) => [bury(queue, call.handles, call.reason, exchange)]];
    case "revive":
      return [(queue) => revive(queue, call.ids, exchange, rules)];
    case "browse":
      return isDone ? [(queue) => browse(queue, call, answer.received ?? [])] : [];
    case "time":
      return call.writes ? [(queue) => [{ ...queue, writtenAt: exchange.startedAt }]] : [];
    case "purge":
      return [(queue) => purge(queue, exchange)];
    case "flush":
      return isDone ? [(queue) => [flush(queue, exchange)]] : [];
  }
}

function publish(before: Queue, messages: readonly Message[], exchange: Exchange, rules: Rules): Queue[] | Objection {
  const { answer, startedAt } = exchange;
  const { outcome, ids } = answer;
  if (ids && ids.length !== messages.length) return () => breach("ids", `${messages.length} ids`, `${ids.length}`);
  const queue = draftOf(before);
  const status = outcome === "done" ? "confirmed" : outcome === "failed" ? "failed" : "unconfirmed";
  const endedAt = rules.callOrder ? startedAt : exchange.endedAt;
  let highest = highestId(queue);
  for (const [at, message] of messages.entries()) {
    place(queue, newEntry(message, status, startedAt, endedAt, !rules.order, answer.clock));
    const { serial, persistent } = message;
    if (persistent) queue.safeThrough = outcome === "done" ? serial : Math.min(queue.safeThrough, serial - 1);
    if (ids === undefined) continue;
    const id = ids[at] as number;
    if (!(Number.isSafeInteger(id) && id > highest)) return () => breach("ids", `an integer above ${highest}`, `${id}`);
    queue.ids = set(queue.ids, serial, id);
    highest = id;
  }
  return [queue];
}

/** A handle with no entry is a damaged message that the queue no longer owed. */
function release(queue: Draft, handles: readonly number[]): Entry[] {
  const entries: Entry[] = [];
  for (const handle of handles) {
    const entry = get(queue.unacked, handle);
    if (entry) entries.push(entry);
    queue.unacked = remove(queue.unacked, handle);
  }
  return entries;
}

function returned(entry: Entry, rules: Rules): Entry {
  const floating = entry.floating || !rules.requeueOrder;
  return changed(entry, { optional: entry.publish === "failed", floating, since: "requeue" });
}

function ack(before: Queue, handles: readonly number[], { answer, startedAt }: Exchange, rules: Rules): Queue {
  const queue = draftOf(before);
  for (const entry of release(queue, handles)) {
    if (answer.outcome === "failed")
      putReady(queue, changed(returned(entry, rules), { publish: "failed", optional: true }));
    else if (answer.outcome === "cutOff" || !rules.durableAcks) {
      queue.acked = set(queue.acked, entry.message.serial, { entry, at: startedAt });
    }
  }
  return queue;
}

/**
 * An unanswered requeue may have left its messages unacked. That is modelled as an unanswered fetch taking them again.
 */
function requeue(before: Queue, handles: readonly number[], delayMs = 0, exchange: Exchange, rules: Rules): Queue {
  const { answer, startedAt } = exchange;
  const queue = draftOf(before);
  const due = delayMs > 0 && answer.clock ? later(answer.clock, delayMs) : undefined;
  for (const entry of release(queue, handles)) {
    place(queue, returned(due ? restood(entry, { ...counted(entry.standing), due }, startedAt) : entry, rules));
    if (answer.outcome !== "done") queue.unseenTakes++;
  }
  queue.now = Math.max(queue.now, startedAt);
  return queue;
}

function bury(before: Queue, handles: readonly number[], reason: string, { startedAt }: Exchange): Queue {
  const queue = draftOf(before);
  for (const entry of release(queue, handles))
    place(queue, restood(entry, { ...counted(entry.standing), reason }, startedAt));
  return queue;
}

function revive(
  before: Queue,
  ids: readonly number[] | undefined,
  exchange: Exchange,
  rules: Rules,
): Queue[] | Objection {
  const entries = ids ? ids.flatMap((id) => get(before.dead, id) ?? []) : values(before.dead);
  const { revived = entries.length } = exchange.answer;
  if (revived !== entries.length) return () => breach("counts", `messages revived: ${entries.length}`, `${revived}`);
  const queue = draftOf(before);
  for (const entry of entries) {
    queue.dead = remove(queue.dead, idOf(queue, entry) ?? -1);
    const redelivered = entry.message.serial <= queue.crashedThrough ? "either" : false;
    // A message that was published with a delay is already due, since it has been delivered once.
    const { delayMs } = entry.message;
    const standing = delayMs ? { ...FRESH, due: later(entry.published, delayMs), mayBeDue: true } : FRESH;
    place(queue, changed(returned(restood(entry, standing, exchange.startedAt), rules), { redelivered }));
  }
  return [queue];
}

function purge(before: Queue, { answer: { outcome, purged } }: Exchange): Queue[] | Objection {
  const { leastReady, mostReady } = countsOf(before);
  if (purged !== undefined && !(purged >= leastReady && purged <= mostReady)) {
    const expected = leastReady === mostReady ? `${mostReady}` : `${leastReady} to ${mostReady}`;
    return () => breach("counts", `messages purged: ${expected}`, `${purged}`);
  }
  const queue = draftOf(before);
  queue.line = undefined;
  queue.floating = undefined;
  queue.doubts = 0;
  const isCounted = purged !== undefined && before.doubts + maybeDelayed(before).length === 0;
  // Unanswered fetches may have taken the oldest messages, and a purge spares those.
  let spared = isCounted ? mostReady - purged : before.unseenTakes;
  if (isCounted) queue.unseenTakes -= spared;
  const dropped: Entry[] = [];
  for (const entry of readyEntries(before)) {
    if (outcome === "failed") putReady(queue, changed(entry, { publish: "failed", optional: true }));
    else if (mayWait(before, entry) && (outcome !== "done" || purged !== mostReady)) {
      putReady(queue, changed(entry, { optional: true }));
    } else if (spared > 0 || entry.publish === "failed") {
      putAbsent(queue, entry, isCounted && spared > 0 ? "surely" : "maybe");
      if (!mayBeSkipped(before, entry)) spared--;
    } else dropped.push(entry);
  }
  if (outcome === "cutOff" && dropped.length > 0) queue.purges = [...queue.purges, dropped];
  return [queue];
}

function flush(before: Queue, { startedAt }: Exchange): Queue {
  const queue = draftOf(before);
  queue.acked = undefined;
  queue.purges = [];
  // A flush covers every earlier publish, even one that has not been answered yet.
  queue.safeThrough = Infinity;
  queue.flushedAt = Math.max(queue.flushedAt, startedAt);
  for (const ack of values(before.acked)) {
    if (ack.at > startedAt) queue.acked = set(queue.acked, ack.entry.message.serial, ack);
  }
  return queue;
}

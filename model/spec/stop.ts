// What outlives the process.
import type { Rules } from "./calls.js";
import { standingsOf } from "./match.js";
import {
  changed,
  type Draft,
  draftOf,
  EMPTY,
  type Entry,
  parkedEntries,
  putAbsent,
  putReady,
  type Queue,
  readyEntries,
} from "./queue.js";
import { counted, FRESH, type Standing, undone } from "./standing.js";
import { get, values } from "./tree.js";

export type StopCause = "close" | "kill" | "power";

export interface Stop {
  readonly by: StopCause;
  /** Given if the files were damaged after the stop. Messages past this serial may be dropped, as a torn write is. */
  readonly provenThrough?: number | undefined;
  /** The disk was failing, so deliveries may have gone uncounted. */
  readonly mayForget?: boolean | undefined;
}

/**
 * The states that the next open may find: one for each way that the purges in flight may have gone. Delayed and dead
 * messages are put in the line too, so in a queue that `isTimed` a list must come next.
 */
export function* stop(
  before: Queue,
  { by, provenThrough = Infinity, mayForget = false }: Stop,
  rules: Rules,
): Generator<Queue> {
  const isCrash = by !== "close";
  const queue = draftOf(EMPTY);
  queue.ids = before.ids;
  queue.now = before.now;
  queue.isTimed = before.isTimed;
  const ready = readyEntries(before);
  const parked = parkedEntries(before);
  const held = values(before.unacked);
  const absent = values(before.absent);
  const acked = isCrash ? values(before.acked).map(({ entry }) => entry) : [];
  let tailEnd = -1;
  for (const entries of [ready, parked, held, acked, absent.map(({ entry }) => entry), ...before.purges]) {
    for (const { message } of entries) tailEnd = Math.max(tailEnd, message.serial);
  }
  queue.crashedThrough = Math.max(before.crashedThrough, isCrash ? tailEnd : -1);

  const durableAt = isCrash ? Math.max(before.flushedAt, by === "kill" ? before.writtenAt : 0) : Infinity;
  const standingsAfter = (entry: Entry): readonly Standing[] | undefined => {
    const found = standingsOf(entry).flatMap((one) => undone(one, entry.changes, durableAt, mayForget));
    // A fetch that the stop cut off may have counted a delivery. So may a fetch that skipped a failed publish.
    const wasTaken = get(before.absent, entry.message.serial)?.returns === "surely";
    if (before.unseenTakes > 0 || wasTaken || entry.publish === "failed") found.push(counted(entry.standing, 1));
    return found.length > 1 || mayForget ? found : undefined;
  };

  const restore = (into: Draft, entry: Entry, mayBeGone: boolean, wasHeld: boolean): void => {
    const { message, publish } = entry;
    if (!message.persistent && rules.dropsTransients) return;
    const isSafe = publish === "confirmed" || (rules.prefix && message.serial <= before.safeThrough);
    const isInTail = rules.prefix && entry.tailEnd < 0 && (!isSafe || message.serial > provenThrough);
    const isOwed = rules.durability && message.persistent && publish !== "failed" && (isSafe || rules.prefix);
    const mayHaveBeenHeld = isCrash || publish === "failed" || before.unseenTakes > 0 || wasHeld;
    putReady(
      into,
      changed(entry, {
        optional: entry.optional || mayBeGone || !isOwed,
        tailEnd: isInTail ? tailEnd : entry.tailEnd,
        floating: entry.floating || (wasHeld && !rules.requeueOrder),
        redelivered: entry.redelivered === false && mayHaveBeenHeld ? "either" : entry.redelivered,
        standing: rules.lastingAttempts ? entry.standing : FRESH,
        others: rules.lastingAttempts ? standingsAfter(entry) : undefined,
        changes: undefined,
        since: "stop",
      }),
    );
  };

  let unseen = before.unseenTakes;
  for (const entry of ready) {
    restore(queue, entry, false, unseen > 0);
    if (!entry.optional && !entry.floating) unseen--;
  }
  for (const entry of parked) restore(queue, entry, false, false);
  for (const entry of held) restore(queue, entry, false, true);
  for (const entry of acked) restore(queue, entry, true, true);
  for (const { entry, returns } of absent) {
    if (returns === "maybeAfterPowerLoss" && by !== "power") putAbsent(queue, entry, returns);
    else restore(queue, entry, returns !== "surely", true);
  }

  for (let which = 0; which < 2 ** before.purges.length; which++) {
    const outcome = draftOf(queue);
    for (const [at, purged] of before.purges.entries()) {
      if (Math.floor(which / 2 ** at) % 2 === 1) for (const entry of purged) restore(outcome, entry, false, false);
    }
    yield outcome;
  }
}

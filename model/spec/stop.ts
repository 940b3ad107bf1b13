// What outlives the process.
import type { Rules } from "./calls.js";
import {
  changed,
  type Draft,
  draftOf,
  EMPTY,
  type Entry,
  putAbsent,
  putReady,
  type Queue,
  readyEntries,
} from "./queue.js";
import { values } from "./tree.js";

export type StopCause = "close" | "kill" | "power";

export interface Stop {
  readonly by: StopCause;
  /** Given if the files were then damaged. What lies past this serial may be dropped, as a torn write is. */
  readonly provenThrough?: number | undefined;
  /** The disk was failing, so deliveries may have gone uncounted. */
  readonly mayForget?: boolean | undefined;
}

/** The states that the next open may find: one for each way that the purges in flight may have gone. */
export function* stop(
  before: Queue,
  { by, provenThrough = Infinity, mayForget }: Stop,
  rules: Rules,
): Generator<Queue> {
  const isCrash = by !== "close";
  const queue = draftOf(EMPTY);
  queue.ids = before.ids;
  queue.now = before.now;
  const ready = readyEntries(before);
  const held = values(before.unacked);
  const absent = values(before.absent);
  const acked = isCrash ? values(before.acked).map(({ entry }) => entry) : [];
  let tailEnd = -1;
  for (const entries of [ready, held, acked, absent.map(({ entry }) => entry), ...before.purges]) {
    for (const { message } of entries) tailEnd = Math.max(tailEnd, message.serial);
  }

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
        attempts: rules.numbered ? entry.attempts + Number(before.unseenTakes > 0 || entry.optional) : 0,
        fewest: mayForget || !rules.numbered ? 0 : Math.max(entry.fewest - Number(isCrash), 0),
        since: "stop",
      }),
    );
  };

  let unseen = before.unseenTakes;
  for (const entry of ready) {
    restore(queue, entry, false, unseen > 0);
    if (!entry.optional && !entry.floating) unseen--;
  }
  for (const entry of held) restore(queue, entry, false, true);
  for (const entry of acked) restore(queue, entry, true, true);
  for (const { entry, returns } of absent) {
    if (returns === "maybeAfterPowerLoss" && by !== "power") putAbsent(queue, entry, returns);
    else restore(queue, entry, returns !== "surely", true);
  }

  for (let undone = 0; undone < 2 ** before.purges.length; undone++) {
    const outcome = draftOf(queue);
    for (const [at, purged] of before.purges.entries()) {
      if (Math.floor(undone / 2 ** at) % 2 === 1) for (const entry of purged) restore(outcome, entry, false, false);
    }
    yield outcome;
  }
}

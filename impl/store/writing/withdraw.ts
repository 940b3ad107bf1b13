import type { Run } from "../blocks/run.js";
import type { Held } from "../journal/held.js";
import { eachLiveRecord } from "../reclaiming/pack.js";
import { THRIFT, type Tidier } from "../reclaiming/tidier.js";
import type { Recovered } from "../recovered.js";

/**
 * Removes withdrawn messages from RAM. It is given the first withdrawn id, the runs that must be taken out of delta to
 * reach them, and the withdrawn messages that are delayed or have just fallen due.
 */
export type Forget = (fromId: number, outOfDelta: Run[], waiting: Set<Held>) => void;

/** Removes the messages whose write failed for a shortage, so that later ones can be written. Run in `Tidier.pass`. */
export async function withdraw(
  { directory, log, spill, liveness, delta, catalog, reclaimer, segments }: Recovered,
  tidier: Tidier,
  forget: Forget,
): Promise<void> {
  if (log.stalled === undefined || directory.failures.fatal !== undefined) return;
  const fromId = log.confirmedBelow;
  const outOfDelta = await delta.readFrom(fromId);
  const waiting = new Set<Held>();
  for (const { file, from } of log.rejectedParts()) {
    if (file.heldBytes === 0) continue;
    await eachLiveRecord(file, from, tidier.survivors.isLive, (id, body, stamp) => {
      const message = liveness.find(id) as Held;
      // A message that was already delivered may still be requeued, so it is kept, as if it were transient.
      if (message.attempts === 0) waiting.add(message);
      else {
        message.moveTo(message.isInRam ? undefined : spill.addHeld(id, body, stamp));
        liveness.markUnstored(message);
      }
    });
  }
  delta.dropFrom(fromId);
  forget(fromId, outOfDelta, waiting);
  catalog.dropFrom(fromId);
  for (const { file, from } of log.withdraw()) reclaimer.cut(segments, [file], { offset: from, endId: fromId });
  await log.end.trim();
  await reclaimer.free();
  await tidier.giveBackSlack(THRIFT.full);
}

import type { Run } from "../blocks/run.js";
import type { Taken } from "../journal/taken.js";
import { eachLiveRecord } from "../reclaiming/pack.js";
import { THRIFT, type Tidier } from "../reclaiming/tidier.js";
import type { Recovered } from "../recovered.js";

/**
 * Is given the id from which all persistent messages are withdrawn, the runs that had to leave delta to get at them,
 * and those of them that are delayed or have only just fallen due.
 */
export type Forget<Message> = (fromId: number, outOfDelta: Run[], waiting: Set<Message>) => void;

/** Takes back the messages that a shortage kept from being written, so that they hold up no others. Run it as a pass. */
export async function withdraw<Message extends Taken>(
  { directory, log, spill, liveness, delta, catalog, reclaimer, segments }: Recovered<Message>,
  tidier: Tidier,
  forget: Forget<Message>,
): Promise<void> {
  if (log.stalled === undefined || directory.failures.fatal !== undefined) return;
  const fromId = log.confirmedBelow;
  const outOfDelta = await delta.readFrom(fromId);
  const waiting = new Set<Message>();
  for (const { file, from } of log.rejectedParts()) {
    if (file.heldBytes === 0) continue;
    await eachLiveRecord(file, from, tidier.survivors.isLive, (id, body, stamp) => {
      const message = liveness.find(id) as Message;
      // One that a consumer has had may be requeued. It goes on as a transient message does.
      if (message.attempts === 0) waiting.add(message);
      else message.moveTo(message.isInRam ? undefined : spill.addHeld(id, body, stamp));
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

// Judges what a crash would leave at some moment, on a copy of the disk, so that the trace itself can go on.
import { messagesIn } from "../../promises/observation.js";
import type { TraceOptions } from "../../trace/schema.js";
import { MOST_FOLLOWED } from "./lockstep.js";
import { copyOf, healedImage, readBack } from "./read-back.js";
import { endedAgain, judgeSurvivors } from "./recovery.js";
import type { Rig } from "./rig.js";
import type { Session } from "./session.js";

const NOTHING_UNSYNCED = { sectors: "none", lengths: "none", names: "none" } as const;

/** Copies of a larger queue would be slow, so it is left to the trace's own crashes. */
const isSmall = ({ client }: Session): boolean => messagesIn(client.queue.stats()) <= MOST_FOLLOWED;

/** Runs `passTime`, then checks that a kill would not undo the acks whose write deadline passed meanwhile. */
export async function checkDeadlines(
  rig: Rig,
  session: Session,
  options: TraceOptions,
  passTime: () => Promise<void>,
): Promise<void> {
  const overdue = session.judge.overdueAcks().length;
  await passTime();
  if (session.judge.overdueAcks().length <= overdue || !isSmall(session)) return;
  judgeSurvivors(session.judge.ending(), await readBack(copyOf(rig.machine, rig.directory), { options }));
  rig.count("deadlines of acks checked");
}

/** While one operation is stalled and all others are done, a power loss must keep all that has been confirmed. */
export async function checkStalled(rig: Rig, session: Session, options: TraceOptions): Promise<void> {
  if (rig.simulated.stalledOperations.length === 0 || rig.trouble.isDamaged || !isSmall(session)) return;
  const copy = healedImage(rig.simulated, { by: "power", seed: 0, survival: NOTHING_UNSYNCED });
  judgeSurvivors(endedAgain(session.judge.ending(), "power"), await readBack(copy, { options }));
  rig.count("crash images");
}

// Checks what a reopened queue holds, given how the previous process ended.
import { spec } from "../../../model/index.js";
import { Checker } from "../../history/index.js";
import { checkAcksWritten, type TimedAck } from "../../promises/at-least-once.js";
import type { Delivered } from "../../promises/calls.js";
import { requireHolds } from "../../promises/index.js";
import { isTroubled, NO_TROUBLE, type Trouble } from "../../promises/observation.js";

/** All that is needed to judge the next open. */
export interface Ending {
  /** Has the whole history except the stop. Fork it before adding to it. */
  readonly checker: Checker;
  /** The worst stop since the last successful open. A close on a failing disk counts as a kill. */
  readonly by: spec.StopCause;
  readonly trouble: Trouble;
  /** A failing disk or damage may have cost counts of deliveries. */
  readonly mayForget?: boolean;
  /** Only a power loss can undo these. */
  readonly overdueAcks: readonly TimedAck[];
  /** Given if the files were damaged after a crash. Past this serial, the damage may look like a torn write. */
  readonly provenThrough?: number | undefined;
}

export function endingAtRest(by: Ending["by"], checker: Checker = new Checker(spec.VARQ_RULES)): Ending {
  return { checker, by, trouble: NO_TROUBLE, overdueAcks: [] };
}

export function endedAgain(ending: Ending, by: "kill" | "power"): Ending {
  return { ...ending, by: ending.by === "power" ? "power" : by };
}

/** A checker that has seen the stop, and so holds the states that the next open may find. */
export function afterStop({ checker, by, provenThrough, mayForget }: Ending): Checker {
  const stopped = checker.fork();
  requireHolds(stopped.add({ kind: "stop", by, provenThrough, mayForget }));
  return stopped;
}

/** `survivors` is all that the reopened queue holds, by id. */
export function judgeSurvivors(ending: Ending, survivors: readonly Delivered[], isDamaged = false): Checker {
  const checker = afterStop(ending);
  // Damage can leave an empty queue looking half created, with nothing on disk to say which ids it gave.
  checker.add({ kind: "start", key: 0, call: { op: "list", isNew: isDamaged && survivors.length === 0 } });
  requireHolds(checker.add({ kind: "end", key: 0, outcome: "done", received: survivors }));
  if (ending.by !== "power" && !isDamaged) checkAcksWritten(ending.overdueAcks, survivors, isTroubled(ending.trouble));
  return checker;
}

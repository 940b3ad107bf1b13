// Repairs a copy of a queue that one flipped bit keeps from opening.
import { repairQueue } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import { Hang, type SimulatedMachine } from "../../disk/index.js";
import { describeError, FAULTS } from "../../promises/faults.js";
import { listIds, Violation } from "../../promises/violation.js";
import type { TraceOptions } from "../../trace/schema.js";
import { readBack, SIMULATED_DIRECTORY } from "./read-back.js";
import { afterStop, type Ending } from "./recovery.js";

/** The repair must succeed, and the queue then open. It may lose messages, but not bring back any that were removed. */
export async function judgeRepair(copy: SimulatedMachine, ended: Ending, options: TraceOptions): Promise<void> {
  await copy.settle(repairQueue(SIMULATED_DIRECTORY, copy.spawn())).catch((error: unknown) => {
    if (error instanceof Hang) throw new Violation(FAULTS.noHang, "the repair ends", error.message);
    throw new Violation(FAULTS.repairable, "the repair succeeds", describeError(error));
  });
  const found = await readBack(copy, { options, isDamaged: true });
  const state = afterStop(ended).states[0] as spec.Queue;
  const ids = spec.readyEntries(state).map((entry) => spec.idOf(state, entry));
  if (ids.includes(undefined) || ended.checker.states.some(({ purges }) => purges.length > 0)) return;
  const possible = new Set(ids);
  const back = found.filter(({ id, body }) => body && !possible.has(id)).map(({ id }) => id);
  if (back.length > 0)
    throw new Violation(FAULTS.oneBit, `${listIds(back)} stay gone`, "the open needs a repair, which brings them back");
}

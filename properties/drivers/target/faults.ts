import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Step, StepOf } from "../../trace/schema.js";
import { limitFileSize } from "./host/file-limit.js";
import type { Hosts } from "./host/hosts.js";
import type { SyncFault } from "./host/strace.js";
import { WRITE } from "./host/write-plan.js";
import type { Session } from "./session.js";

/** The names of counts. */
export const [FAILED_SYNCS, FAILED_WRITES] = ["failed syncs", "failed writes"];
const MOST_PLANNED_WRITES = 2 ** 16;
/** Which system calls fail, chosen by the step's `seed`. */
const SYNC_CALLS = [["fsync", "fdatasync"], ["fsync"], ["fdatasync"]];
const syncCallsOf = ({ seed = 0 }: StepOf<"fault">): string[] => SYNC_CALLS[seed % SYNC_CALLS.length] as string[];

export const failsWrite = (step: Step): step is StepOf<"fault"> =>
  step.op === "fault" && ["full", "failedWrite", "shortWrite"].includes(step.kind);
/** Whether the fault is made by limiting file sizes. Any other write fault strikes once, and only in Node. */
export const limitsFiles = (step: Step): boolean =>
  failsWrite(step) && step.kind !== "shortWrite" && step.after === undefined;
export const failsSync = (step: Step): boolean => step.op === "fault" && step.kind === "failedSync";

/** strace must know of a failed sync when it starts, so the steps up to the next stop are searched for one. */
export function syncFaultAhead(steps: readonly Step[], from: number): SyncFault | undefined {
  const next = steps.slice(from).find((step) => step.op === "restart" || step.op === "crash" || failsSync(step));
  return next?.op === "fault"
    ? { calls: syncCallsOf(next), after: next.after ?? 0, times: next.times ?? 1 }
    : undefined;
}

/** Gives a note on what was armed, or nothing for a kind of fault that a target cannot be given. */
export function armFault(
  step: StepOf<"fault">,
  session: Session | undefined,
  { root, hosts }: { root: string; hosts: Hosts },
): string | undefined {
  const { kind, after = 0, roomBytes = 0, seed = 0, refusesWhole } = step;
  if (kind === "failedSync") return `call ${after + 1} of ${syncCallsOf(step).join(" and of ")} since the open fails`;
  if (!failsWrite(step)) return undefined;
  if (!session) return "the queue is not open";
  session.isFaulty = true;
  const code = kind === "full" ? "ENOSPC" : "EIO";
  if (!limitsFiles(step)) {
    const [plan, effect] =
      kind === "shortWrite"
        ? [WRITE.isHalved, "is cut short"]
        : refusesWhole
          ? [WRITE.fails, `fails (${code})`]
          : [WRITE.fails + WRITE.isHalved, `is cut short, and the next one fails (${code})`];
    hosts.planWrites(plan + WRITE.passes.repeat(Math.min(after, MOST_PLANNED_WRITES)), code);
    return `write ${after + 1} from here ${effect}`;
  }
  const sizes = kind === "full" || roomBytes > 0 ? [...fileSizes(root).sort((a, b) => b - a), 0] : [0];
  const limit = (sizes[seed % sizes.length] as number) + roomBytes;
  hosts.planWrites("", code);
  limitFileSize(session.host.pid, limit);
  return `no file can be written past byte ${limit} (${code})`;
}

function fileSizes(root: string): number[] {
  return readdirSync(root, { recursive: true, encoding: "utf8" }).flatMap((name) => {
    const stats = statSync(join(root, name), { throwIfNoEntry: false });
    return stats?.isFile() ? [stats.size] : [];
  });
}

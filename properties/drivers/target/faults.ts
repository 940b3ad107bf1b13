import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import type { Step, StepOf } from "../../trace/schema.js";
import { limitFileSize } from "./host/file-limit.js";
import type { Hosts } from "./host/hosts.js";
import type { SyncFault } from "./host/strace.js";
import type { Session } from "./session.js";

/** The name of a count. */
export const FAILED_SYNCS = "failed syncs";
/** By the `seed` of the step. */
const SYNC_CALLS = [["fsync", "fdatasync"], ["fsync"], ["fdatasync"]];
const syncCallsOf = ({ seed = 0 }: StepOf<"fault">): string[] => SYNC_CALLS[seed % SYNC_CALLS.length] as string[];

export const limitsFiles = (step: Step): boolean =>
  step.op === "fault" && (step.kind === "full" || step.kind === "failedWrite");
export const failsSync = (step: Step): boolean => step.op === "fault" && step.kind === "failedSync";

/** strace must know of a failed sync when it starts, so the steps up to the next stop are searched for one. */
export function syncFaultAhead(steps: readonly Step[], from: number): SyncFault | undefined {
  const next = steps.slice(from).find((step) => step.op === "restart" || step.op === "crash" || failsSync(step));
  return next?.op === "fault"
    ? { calls: syncCallsOf(next), after: next.after ?? 0, times: next.times ?? 1 }
    : undefined;
}

/** Gives a note on what was armed, or nothing for a kind of fault that a target cannot be given. */
export async function armFault(
  step: StepOf<"fault">,
  session: Session | undefined,
  { root, hosts }: { root: string; hosts: Hosts },
): Promise<string | undefined> {
  const { kind, after = 0, roomBytes = 0, seed = 0 } = step;
  if (kind === "failedSync") return `call ${after + 1} of ${syncCallsOf(step).join(" and of ")} since the open fails`;
  if (kind !== "shortWrite" && !limitsFiles(step)) return undefined;
  if (!session) return "the queue is not open";
  session.isFaulty = true;
  if (kind === "shortWrite") {
    await session.tell({ name: "shortenWrite", after });
    return `write ${after + 1} from here is cut short`;
  }
  const sizes = kind === "full" || roomBytes > 0 ? [...fileSizes(root).sort((a, b) => b - a), 0] : [0];
  const limit = (sizes[seed % sizes.length] as number) + roomBytes;
  const code = kind === "full" ? "ENOSPC" : "EIO";
  hosts.nameWriteError(code);
  limitFileSize(session.host.pid, limit);
  return `no file can be written past byte ${limit} (${code})`;
}

function fileSizes(root: string): number[] {
  return readdirSync(root, { recursive: true, encoding: "utf8" }).flatMap((name) => {
    const stats = statSync(join(root, name), { throwIfNoEntry: false });
    return stats?.isFile() ? [stats.size] : [];
  });
}

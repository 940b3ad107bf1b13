import { writeFileSync } from "node:fs";
import { UsageError } from "../../common/exit.js";
import type { FileSystem } from "../../disk/recorded/replica.js";
import type { Failure } from "../../drivers/engine/result.js";
import type { Outcome, Subject } from "../../drivers/subject.js";
import type { Waiver } from "../../drivers/target/contract.js";
import { startWatchdog } from "../../drivers/watchdog.js";
import type { Trace } from "../../trace/schema.js";
import { openTarget } from "../target/target.js";
import { engineSubject } from "./profiles.js";

// Set here and not by the pool, or tsx would start with an empty cache.
process.env.TMPDIR = process.env.VARQ_SCRATCH;
// Ctrl-C reaches the whole process group. The campaign answers it, and then ends its workers.
for (const signal of ["SIGINT", "SIGHUP"]) process.on(signal, () => {});
process.on("disconnect", () => process.exit());

/** What the campaign checks. */
export interface Choice {
  readonly target?: string | undefined;
  readonly fs?: FileSystem | undefined;
  readonly waive?: readonly Waiver[] | undefined;
  readonly profiles: readonly string[];
}

export type Work =
  { readonly seed: number } | { readonly trace: Trace; readonly seeking: Failure; readonly out?: string | undefined };

export interface Task {
  readonly choice: Choice;
  /** With none, the subject is only opened. */
  readonly work?: Work | undefined;
  readonly cutOffMs: number;
  /** The file in which the watchdog writes its `Hang`. */
  readonly hangFile: string;
}

/** With neither field, the work was cut off. */
export interface Answer {
  readonly outcome?: Outcome;
  readonly badInput?: string;
}

async function openSubject({ target, profiles, fs, waive }: Choice): Promise<Subject> {
  return target === undefined ? engineSubject(profiles) : openTarget(target, { fs, waive });
}

let opening: Promise<Subject> | undefined;

async function perform({ choice, work }: Task, signal: AbortSignal): Promise<Answer> {
  try {
    opening ??= openSubject(choice);
    const subject = await opening;
    if (work === undefined) return { outcome: { counts: {} } };
    const running =
      "seed" in work ? subject.runSeed(work.seed, signal) : subject.replay(work.trace, { ...work, signal });
    return { outcome: await running };
  } catch (error) {
    if (error instanceof UsageError) return { badInput: error.message };
    throw error;
  }
}

/** The cut-off is timed in the worker, so a run that blocks the event loop is reported as a hang and not as cut off. */
export default function answer(task: Task): Promise<Answer> {
  startWatchdog((hang) => writeFileSync(task.hangFile, JSON.stringify(hang)));
  const cutOff = new AbortController();
  const timer = setTimeout(() => cutOff.abort(), task.cutOffMs);
  return new Promise<Answer>((resolve, reject) => {
    cutOff.signal.addEventListener("abort", () => resolve({}));
    perform(task, cutOff.signal).then(resolve, reject);
  }).finally(() => clearTimeout(timer));
}

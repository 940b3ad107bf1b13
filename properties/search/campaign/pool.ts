// Runs happen in child processes, so a bug that ends a process or spins for ever is reported like any other.
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Tinypool from "tinypool";
import { UsageError } from "../../common/exit.js";
import type { Outcome } from "../../drivers/subject.js";
import { ENDS, type Hang } from "../../drivers/watchdog.js";
import type { Answer, Task, Work } from "./campaign.worker.js";
import type { Plan } from "./options.js";
import { FROM_SOURCE } from "./paste.js";
import { V8_FLAGS } from "./v8-flags.js";

/** Each call of a target has a time limit of its own, and a server may take long to start. */
const LONGEST_RUN_SECONDS = { engine: 600, target: 3600 };

export interface Pool {
  /** Gives nothing if the work outlasts `seconds`, or once the campaign's signal aborts. */
  run(work: Work, seconds: number): Promise<Outcome | undefined>;
  close(): Promise<void>;
}

/** A target that cannot be loaded gives a `UsageError`. */
export async function openPool({ target, fs, waive, profiles, jobs, signal }: Plan): Promise<Pool> {
  // Workers may be killed in mid-run, so they write only under this directory, which the pool removes.
  const scratch = await mkdtemp(join(tmpdir(), "varq-fuzz-"));
  const workers = new Tinypool({
    filename: new URL(FROM_SOURCE ? "campaign.worker.ts" : "campaign.worker.js", import.meta.url).href,
    runtime: "child_process",
    execArgv: [
      ...V8_FLAGS,
      ...(FROM_SOURCE ? ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href] : []),
    ],
    env: { ...process.env, VARQ_SCRATCH: scratch },
    minThreads: jobs,
    maxThreads: jobs,
  });
  // A worker that dies while idle is replaced, and no run has failed.
  workers.on("error", () => {});
  const longest = LONGEST_RUN_SECONDS[target === undefined ? "engine" : "target"];
  let tasks = 0;
  /** Work that was cut off is still going in its worker. */
  let hasStaleWork = false;

  async function ask(task: Task): Promise<Answer> {
    if (hasStaleWork) await workers.recycleWorkers();
    hasStaleWork = false;
    try {
      // A new signal for each task, since the pool never removes its listener.
      return await workers.run(task, { signal: AbortSignal.any(signal ? [signal] : []) });
    } catch (error) {
      if (signal?.aborted) return {};
      const hang = await readFile(task.hangFile, "utf8").then(JSON.parse, () => undefined);
      return { outcome: blame(hang, error as Error, target) };
    }
  }

  async function run(work: Work | undefined, seconds: number): Promise<Outcome | undefined> {
    const cutOffMs = 1000 * Math.min(seconds, longest);
    const hangFile = join(scratch, `hang-${tasks++}`);
    const { outcome, badInput } = await ask({ choice: { target, profiles, fs, waive }, work, cutOffMs, hangFile });
    // Ctrl-C also reaches the processes under test, so ignore the result of a run that it cut short.
    if (signal?.aborted) return undefined;
    if (badInput !== undefined) throw new UsageError(badInput);
    if (outcome) return outcome;
    hasStaleWork = true;
    if (seconds <= longest) return undefined;
    return blame(undefined, new Error(`still running after ${longest} s`), target);
  }

  async function close(): Promise<void> {
    await workers.destroy();
    await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
  }

  // The time budget starts once a worker is ready.
  await run(undefined, Infinity).catch((error: unknown) => close().then(() => Promise.reject(error)));
  return { run, close };
}

/**
 * Reports a worker that hung or died. The engine runs in the worker, so that is its bug. A target runs in other
 * processes, so there it is the checker's.
 */
function blame(hang: Hang | undefined, { message }: Error, target: string | undefined): Outcome {
  const failure = hang?.failure ?? { promise: ENDS, stepIndex: 0, expected: "the run ends", actual: message };
  if (target === undefined)
    return { counts: {}, ...(hang?.trace ? { finding: { trace: hang.trace, failure } } : { failure }) };
  const wayOut = "This is a fault in varq, not in the target. Please report it, with the seed.";
  return { counts: {}, unjudged: [{ reason: `The checker failed: ${failure.actual}`, wayOut }] };
}

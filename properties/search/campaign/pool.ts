// The engine runs in child processes, so a bug that ends a process or spins for ever is reported like any other.
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Tinypool from "tinypool";
import { SHRINK_SECONDS } from "../profiles.js";
import type { Subject } from "./campaign.js";
import type { Run, Shrunk } from "./campaign.worker.js";
import type { Plan } from "./options.js";
import { FROM_SOURCE } from "./paste.js";

const CALL_LIMIT_SECONDS = 600;
/** How long a worker may take to notice that its run is cut off. */
const ANSWER_SECONDS = 60;

export async function openPool({ profiles, jobs, signal }: Plan): Promise<Subject> {
  // Workers are killed in mid-run, so all that they write goes where it can be removed for them.
  const scratch = await mkdtemp(join(tmpdir(), "varq-fuzz-"));
  const pool = new Tinypool({
    filename: new URL(FROM_SOURCE ? "campaign.worker.ts" : "campaign.worker.js", import.meta.url).href,
    runtime: "child_process",
    execArgv: FROM_SOURCE ? ["--import", pathToFileURL(createRequire(import.meta.url).resolve("tsx")).href] : [],
    env: { ...process.env, VARQ_SCRATCH: scratch },
    minThreads: jobs,
    maxThreads: jobs,
  });
  // A worker that dies while idle is replaced, and has no run to answer for.
  pool.on("error", () => {});

  async function call<Result>(name: string, task: object, limitSeconds: number): Promise<Result> {
    const limit = new AbortController();
    const giveUp = (): void => limit.abort();
    // Ticks and not one timer, so that time spent suspended does not count.
    let ticks = 0;
    const timer = setInterval(() => ++ticks >= limitSeconds && giveUp(), 1000);
    signal?.addEventListener("abort", giveUp);
    try {
      return await pool.run(task, { name, signal: limit.signal });
    } catch (error) {
      throw limit.signal.aborted ? new Error(`no answer from the worker in ${ticks} s`) : error;
    } finally {
      clearInterval(timer);
      signal?.removeEventListener("abort", giveUp);
    }
  }

  const notes: string[] = [];
  return {
    notes,
    async runSeed(seed, leftSeconds) {
      const run: Run = { seed, profiles, cutOffSeconds: leftSeconds < CALL_LIMIT_SECONDS ? leftSeconds : undefined };
      try {
        return await call("runSeed", run, Math.min(leftSeconds + ANSWER_SECONDS, CALL_LIMIT_SECONDS));
      } catch (error) {
        const promise = "Faults: no failure hangs or kills the process";
        return {
          counts: {},
          failure: { promise, stepIndex: 0, expected: "the run ends", actual: (error as Error).message },
        };
      }
    },
    async shrink(finding) {
      // A run that was cut off is still going in its worker.
      await pool.recycleWorkers();
      if (signal?.aborted) return finding;
      const shrunk = await call<Shrunk>("shrink", finding, SHRINK_SECONDS + ANSWER_SECONDS);
      if (shrunk.isCutOff)
        notes.push(`Shrinking stopped after ${SHRINK_SECONDS} s, so the trace may be longer than it need be.`);
      return shrunk.finding;
    },
    async close() {
      await pool.destroy();
      await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

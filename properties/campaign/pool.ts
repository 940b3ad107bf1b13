// The engine runs in child processes, so a bug that ends a process or spins for ever is reported like any other.
import { mkdtemp, rm } from "node:fs/promises";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import Tinypool from "tinypool";
import type { Subject } from "./campaign.js";
import type { Plan } from "./options.js";
import { FROM_SOURCE } from "./paste.js";
import type { Outcome } from "./profiles.js";

const RUN_LIMIT_MS = 120_000;
const SHRINK_LIMIT_MS = 900_000;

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

  async function call<Result>(name: string, task: object, limitMs: number): Promise<Result> {
    const limit = new AbortController();
    const giveUp = (): void => limit.abort();
    const timer = setTimeout(giveUp, limitMs);
    signal?.addEventListener("abort", giveUp);
    try {
      return await pool.run(task, { name, signal: limit.signal });
    } catch (error) {
      throw limit.signal.aborted ? new Error(`no answer from the worker in ${limitMs / 1000} s`) : error;
    } finally {
      clearTimeout(timer);
      signal?.removeEventListener("abort", giveUp);
    }
  }

  return {
    notes: [],
    runSeed: (seed) =>
      call<Outcome>("runSeed", { seed, profiles }, RUN_LIMIT_MS).catch((error: Error) => ({
        counts: {},
        failure: {
          promise: "Faults: no failure hangs or kills the process",
          stepIndex: 0,
          expected: "the run ends",
          actual: error.message,
        },
      })),
    shrink: async (finding) => (signal?.aborted ? finding : call("shrink", finding, SHRINK_LIMIT_MS)),
    async close() {
      await pool.destroy();
      await rm(scratch, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}

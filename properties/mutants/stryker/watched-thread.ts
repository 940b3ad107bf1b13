// The thread that runs the checks, and the watch on it for a mutant that spins or hangs.
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { Worker } from "node:worker_threads";
import { cpuSeconds } from "../cpu.js";
import type { Loaded, Reply, Request, Run, Start } from "./thread.js";

const TICK_MS = 100;
/** Ticks, not time, so that a process which was suspended is not taken for one that hangs. */
const MOST_IDLE_TICKS = 30;
const LOADING_SECONDS = 30;

export class Stuck extends Error {}

export class WatchedThread {
  readonly loaded: Promise<Loaded>;
  private readonly namesByGroup = new Map<string, readonly string[]>();
  private readonly scratch = mkdtempSync(join(tmpdir(), "varq-stryker-"));
  private readonly worker: Worker;

  constructor(readonly start: Start) {
    this.worker = new Worker(resolve("properties/mutants/stryker/thread.js"), {
      workerData: start,
      execArgv: ["--no-warnings"],
      env: { ...process.env, TMPDIR: this.scratch, CI: "true" },
      // Roomy, so that the limit on time comes first: one allocation past this can abort the whole process.
      resourceLimits: { maxOldGenerationSizeMb: 4096, maxYoungGenerationSizeMb: 64 },
    });
    this.worker.on("error", () => {});
    this.loaded = this.answer(LOADING_SECONDS);
  }

  /** Loads the group, unless it is loaded, and gives the names of its checks. */
  async load(group: string): Promise<readonly string[]> {
    await this.loaded;
    const names = this.namesByGroup.get(group) ?? (await this.ask<string[]>({ load: group }, LOADING_SECONDS));
    this.namesByGroup.set(group, names);
    return names;
  }

  /** Rejects with `Stuck` past the limit, in CPU time, or with whatever ended the thread. */
  run(request: Run, limitSeconds: number): Promise<Reply> {
    return this.ask(request, limitSeconds);
  }

  async end(): Promise<void> {
    await this.worker.terminate();
    rmSync(this.scratch, { recursive: true, force: true, maxRetries: 5 });
  }

  private ask<Answer>(request: Request, limitSeconds: number): Promise<Answer> {
    this.worker.postMessage(request);
    return this.answer(limitSeconds);
  }

  private async answer<Answer>(limitSeconds: number): Promise<Answer> {
    const deadline = cpuSeconds() + limitSeconds;
    const stuck = new AbortController();
    let [activeMs, idleTicks] = [0, 0];
    const watch = setInterval(() => {
      const { active } = this.worker.performance.eventLoopUtilization();
      [activeMs, idleTicks] = [active, active > 0 && Math.abs(active - activeMs) < 1 ? idleTicks + 1 : 0];
      if (idleTicks > MOST_IDLE_TICKS) stuck.abort(new Stuck("it hangs"));
      if (cpuSeconds() > deadline) stuck.abort(new Stuck("it spins"));
    }, TICK_MS);
    try {
      return (await once(this.worker, "message", { signal: stuck.signal }))[0];
    } catch (error) {
      throw stuck.signal.reason ?? error;
    } finally {
      clearInterval(watch);
    }
  }
}

import type { Trace } from "../../trace/schema.js";
import type { Finding, Row, RunResult, RunSettings, SeedResult } from "../engine/result.js";
import { PROMISES } from "./broken.js";
import { notesOn, type Terms } from "./contract.js";
import type { Hosts } from "./host/hosts.js";
import { runOnTarget, type TargetRun } from "./run.js";
import { shrinkOnTarget } from "./shrink.js";
import { targetTrace } from "./traces.js";

export interface TargetSettings {
  /** Aborting kills the target: `runSeed` gives no counts, `shrink` its best so far, and `run` rejects. */
  readonly signal?: AbortSignal | undefined;
}

/** A failure that depends on timing may not repeat at once. */
const CONFIRM_TRIES = 3;
/** While a hang is shrunk, a call has hung once it takes this many times the slowest one that finished. */
const HANG_FACTOR = 4;
const SHORTEST_HANG_MS = 200;

/** A target shows none of what a row says about the engine. */
const UNSEEN: Omit<Row, "stepIndex" | "note"> = {
  handovers: [],
  sizeOf: () => 0,
  memoryLimit: 0,
  io: { reads: 0, writes: 0, syncs: 0 },
  modelReads: { body: 0, index: 0 },
  delivered: [],
};

/**
 * Someone's queue under test. Make one call at a time, and close it.
 *
 * For speed, one process hosts queue after queue until a kill ends it. A correct queue need not expect that, so a
 * failure counts only if it also happens with a new process for each open. If it does not, the sharing stops.
 */
export class Target {
  /** What the reader of a report must be told. Runs may add to it. */
  readonly notes: string[];
  readonly #hosts: Hosts;
  readonly #terms: Terms;
  readonly #signal: AbortSignal | undefined;
  #shared = true;
  #slowestCallMs = 0;

  constructor(hosts: Hosts, terms: Terms, signal?: AbortSignal) {
    this.notes = notesOn(terms);
    this.#hosts = hosts;
    this.#terms = terms;
    this.#signal = signal;
  }

  async run(trace: Trace, { onRow }: RunSettings = {}): Promise<RunResult> {
    let run = await this.#attempt(trace, this.#shared);
    const { failure } = run;
    if (failure && (this.#shared || failure.promise === PROMISES.hangs)) {
      run = await this.#confirm(trace);
      if (!run.failure) {
        this.#shared = false;
        this.notes.push(
          `A failure did not repeat with a new process for each open, so it was not counted. ${failure.promise}: expected ${failure.expected}; actual: ${failure.actual}`,
        );
      }
    }
    for (const row of run.rows) onRow?.({ ...UNSEEN, ...row });
    return { failure: run.failure, counts: run.counts };
  }

  async runSeed(seed: number): Promise<SeedResult> {
    const trace = targetTrace(seed, this.#terms);
    const result = await this.#unlessAborted(this.run(trace));
    return { counts: result?.counts ?? {}, finding: result?.failure && { trace, failure: result.failure } };
  }

  async shrink(found: Finding): Promise<Finding> {
    const hurried = Math.max(SHORTEST_HANG_MS, Math.ceil(HANG_FACTOR * this.#slowestCallMs));
    const { timeoutMs } = this.#terms;
    const patience = found.failure.promise === PROMISES.hangs ? Math.min(hurried, timeoutMs) : timeoutMs;
    const replay = async (trace: Trace) =>
      (await this.#unlessAborted(this.#attempt(trace, this.#shared, patience)))?.failure;
    const shrunk = await shrinkOnTarget(found, replay, this.#signal);
    const confirmed = await this.#unlessAborted(this.#confirm(shrunk.trace));
    if (confirmed === undefined) return shrunk;
    return confirmed.failure ? { trace: shrunk.trace, failure: confirmed.failure } : found;
  }

  close(): Promise<void> {
    return this.#hosts.close();
  }

  async #confirm(trace: Trace): Promise<TargetRun> {
    for (let tries = 1; ; tries++) {
      const run = await this.#attempt(trace, false);
      if (run.failure || tries === CONFIRM_TRIES) return run;
    }
  }

  async #attempt(trace: Trace, shared: boolean, timeoutMs: number = this.#terms.timeoutMs): Promise<TargetRun> {
    if (!shared) await this.#hosts.killAll();
    // The kill that an abort brings must not pass for the target's fault.
    const run = await runOnTarget(trace, this.#hosts, this.#terms, { shared, timeoutMs }).finally(() =>
      this.#signal?.throwIfAborted(),
    );
    this.#slowestCallMs = Math.max(this.#slowestCallMs, run.slowestCallMs);
    return run;
  }

  #unlessAborted<Value>(running: Promise<Value>): Promise<Value | undefined> {
    return running.catch((error: unknown) => (this.#signal?.aborted ? undefined : Promise.reject(error)));
  }
}

import type { Verdict } from "../../common/exit.js";
import { addCounts, type Counts, type Finding } from "../../drivers/engine/result.js";
import type { Unjudged } from "../../drivers/subject.js";
import { type CampaignFailure, type FailedRun, followUp } from "./follow-up.js";
import type { Plan } from "./options.js";
import type { Pool } from "./pool.js";
import { type Shard, seedsOf } from "./seeds.js";

export interface Progress {
  /** The runs that finished. */
  readonly runs: number;
  readonly counts: Counts;
  readonly seconds: number;
}

export interface Observer {
  onRun?(progress: Progress): void;
  /** `file` holds the trace as it was found, until the shrunk one is saved. */
  onShrink?(finding: Finding, file: string | undefined): void;
}

export interface FuzzReport extends Progress {
  readonly verdict: Verdict;
  /** Whether the verdict is `holds`. */
  readonly holds: boolean;
  readonly seed: number;
  readonly shard: Shard;
  readonly target?: string | undefined;
  readonly profiles: readonly string[];
  readonly stoppedBy: "runs" | "time" | "failure" | "interrupt";
  readonly notes: readonly string[];
  readonly unjudged: readonly Unjudged[];
  readonly failure?: CampaignFailure | undefined;
}

/** How long the runs that are under way may go on past the time budget. */
const GRACE_SECONDS = 2;

const NO_RUN = {
  time: { reason: "No run finished in the time given.", wayOut: "Give it a longer --time, or --runs in its place." },
  interrupt: { reason: "No run finished before the interrupt.", wayOut: "Let it run for longer." },
} as const;

/** Runs seeds until the budget is spent or a promise breaks, shrinks and saves the failure, and closes the pool. */
export async function runCampaign(pool: Pool, plan: Plan, observer: Observer = {}): Promise<FuzzReport> {
  const { seed, shard, target, profiles } = plan;
  try {
    const { failed, notes, unjudged, ...reached } = await runSeeds(pool, plan, observer);
    const failure = failed && (await followUp(failed, pool, plan, notes, observer.onShrink));
    if (reached.runs === 0) unjudged.push(NO_RUN[reached.stoppedBy === "interrupt" ? "interrupt" : "time"]);
    const verdict = failure ? "broken" : unjudged.length > 0 ? "unjudged" : "holds";
    return { verdict, holds: verdict === "holds", seed, shard, target, profiles, ...reached, notes, unjudged, failure };
  } finally {
    await pool.close();
  }
}

async function runSeeds(pool: Pool, plan: Plan, { onRun }: Observer) {
  const { signal, time = Infinity } = plan;
  const startedMs = performance.now();
  const seconds = (): number => (performance.now() - startedMs) / 1000;
  const seeds = seedsOf(plan.seed, plan.shard, plan.runs);
  const counts: Counts = {};
  const notes = new Set<string>();
  const unjudged = new Map<string, Unjudged>();
  const failures: (FailedRun & { order: number })[] = [];
  let runs = 0;
  let started = 0;

  /** A target's runs are long, and vary with timing anyway, so its first failure does not wait for the others. */
  const isOver = (): boolean => plan.target !== undefined && failures.length > 0;

  /** Gives whether it ran out of seeds. */
  async function work(): Promise<boolean> {
    while (failures.length === 0 && !signal?.aborted && seconds() < time) {
      const { done, value: seed } = seeds.next();
      if (done) return true;
      const order = started++;
      const left = plan.finishesFirstRuns && order < plan.jobs ? Infinity : time - seconds() + GRACE_SECONDS;
      const outcome = await pool.run({ seed }, left);
      if (isOver()) break;
      addCounts(counts, outcome?.counts ?? { "runs cut off": 1 });
      if (outcome === undefined) break;
      runs++;
      for (const note of outcome.notes ?? []) notes.add(note);
      for (const each of outcome.unjudged ?? []) unjudged.set(each.reason, each);
      if (outcome.finding ?? outcome.failure) failures.push({ ...outcome, seed, order });
      onRun?.({ runs, counts, seconds: seconds() });
    }
    return false;
  }

  const ranOut = await new Promise<boolean>((resolve, reject) => {
    const workers = Array.from({ length: plan.jobs }, () => work().finally(() => isOver() && resolve(false)));
    Promise.all(workers).then((each) => resolve(each.every(Boolean)), reject);
  });
  // On the engine, report the failure that started first, not that ended first, so the number of cores does not matter.
  const [failed] = failures.sort((a, b) => a.order - b.order);
  const stoppedBy: FuzzReport["stoppedBy"] = failed
    ? "failure"
    : signal?.aborted
      ? "interrupt"
      : ranOut
        ? "runs"
        : "time";
  return { stoppedBy, runs, seconds: seconds(), counts, failed, notes: [...notes], unjudged: [...unjudged.values()] };
}

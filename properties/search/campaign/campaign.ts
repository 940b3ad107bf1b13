import { saveFinding } from "../../drivers/engine/report.js";
import { addCounts, type Counts, type Failure, type Finding } from "../../drivers/engine/result.js";
import { openTarget } from "../../drivers/target/index.js";
import type { Trace } from "../../trace/schema.js";
import type { Plan } from "./options.js";
import { replayCommand, targetArguments, varqCommand } from "./paste.js";
import { openPool } from "./pool.js";
import { type Outcome, PROFILE_NAMES } from "./profiles.js";
import { type Shard, seedsOf } from "./seeds.js";

/** The engine's workers, or a target. Once the campaign's signal aborts, each call returns at once. */
export interface Subject {
  /** What the reader of a report must be told, such as what was not tried. */
  readonly notes: readonly string[];
  /** It may cut off a run that is still making progress after `leftSeconds`. */
  runSeed(seed: number, leftSeconds: number): Promise<Outcome>;
  shrink(finding: Finding): Promise<Finding>;
  close(): Promise<void>;
}

export interface Progress {
  readonly runs: number;
  readonly counts: Counts;
  readonly seconds: number;
}

export interface Observer {
  onRun?(progress: Progress): void;
  /** `file` holds the trace as it was found, until the shrunk one is saved. */
  onShrink?(finding: Finding, file: string | undefined): void;
}

export interface CampaignFailure extends Failure {
  /** The run's own seed. */
  readonly seed: number;
  /** Absent where no trace can tell it, as with a real kill or a worker that died. */
  readonly trace?: Trace | undefined;
  readonly file?: string | undefined;
  /** Reproduces the failure. */
  readonly command: string;
}

export interface FuzzReport extends Progress {
  readonly holds: boolean;
  readonly seed: number;
  readonly shard: Shard;
  readonly target?: string | undefined;
  readonly profiles: readonly string[];
  readonly stoppedBy: "runs" | "time" | "failure" | "interrupt";
  readonly notes: readonly string[];
  readonly failure?: CampaignFailure | undefined;
}

interface FailedRun extends Outcome {
  readonly seed: number;
}

/** Past the time budget, for the runs that are under way. */
const GRACE_SECONDS = 2;

export function openSubject(plan: Plan): Promise<Subject> {
  return plan.target === undefined ? openPool(plan) : openTarget(plan.target, { signal: plan.signal });
}

/** Runs seeds until the budget is spent or a promise breaks, shrinks and saves the failure, and closes the subject. */
export async function runCampaign(subject: Subject, plan: Plan, observer: Observer = {}): Promise<FuzzReport> {
  const { seed, shard, target, profiles } = plan;
  try {
    const { failed, ...reached } = await runSeeds(subject, plan, observer);
    const mishaps: string[] = [];
    const failure = failed && (await keep(failed, subject, plan, observer, mishaps));
    const notes = [...subject.notes, ...mishaps];
    return { holds: !failure, seed, shard, target, profiles, ...reached, notes, failure };
  } finally {
    await subject.close();
  }
}

async function runSeeds(subject: Subject, plan: Plan, { onRun }: Observer) {
  const { signal, time = Infinity } = plan;
  const startedMs = performance.now();
  const seconds = (): number => (performance.now() - startedMs) / 1000;
  const seeds = seedsOf(plan.seed, plan.shard, plan.runs);
  const counts: Counts = {};
  const failures: (FailedRun & { order: number })[] = [];
  let runs = 0;
  let started = 0;

  /** Gives whether it ran out of seeds. */
  async function work(): Promise<boolean> {
    while (failures.length === 0 && !signal?.aborted && seconds() < time) {
      const { done, value: seed } = seeds.next();
      if (done) return true;
      const order = started++;
      const outcome = await subject.runSeed(seed, time - seconds() + GRACE_SECONDS);
      // Ctrl-C also reaches the processes under test, so a run that it cut short proves nothing.
      if (signal?.aborted) break;
      if (!outcome.isCutOff) runs++;
      addCounts(counts, outcome.counts);
      if (outcome.finding ?? outcome.failure) failures.push({ ...outcome, seed, order });
      onRun?.({ runs, counts, seconds: seconds() });
    }
    return false;
  }

  const ranOut = (await Promise.all(Array.from({ length: plan.jobs }, work))).includes(true);
  // The earliest run wins, not the quickest, so that the number of cores does not change the result.
  const [failed] = failures.sort((a, b) => a.order - b.order);
  const stoppedBy = failed ? "failure" : signal?.aborted ? "interrupt" : ranOut ? "runs" : "time";
  return { stoppedBy, runs, seconds: seconds(), counts, failed } as const;
}

/** Saves, shrinks and saves again. A mishap goes into `notes`, and never loses the failure. */
async function keep(
  { seed, finding, failure }: FailedRun,
  subject: Subject,
  plan: Plan,
  { onShrink }: Observer,
  notes: string[],
): Promise<CampaignFailure> {
  const again = { seed, command: rerunCommand(plan, seed) };
  if (!finding) return { ...(failure as Failure), ...again };
  // A failure to save is told below, if it lasts.
  const unshrunk = await saveFinding(finding, plan.out).catch(() => undefined);
  onShrink?.(finding, unshrunk);
  const shrunk = await subject.shrink(finding).catch((error: Error) => {
    if (!plan.signal?.aborted) notes.push(`The trace could not be shrunk: ${error.message}`);
    return finding;
  });
  if (plan.signal?.aborted) notes.push("Shrinking was interrupted, so the trace may be longer than it need be.");
  const found = { ...shrunk.failure, ...again, trace: shrunk.trace };
  try {
    const file = await saveFinding(shrunk, plan.out, unshrunk);
    return { ...found, file, command: replayCommand(file, plan.target) };
  } catch (error) {
    notes.push(`The trace could not be saved: ${(error as Error).message}`);
    return found;
  }
}

function rerunCommand({ target, profiles }: Plan, seed: number): string {
  const chosen = target === undefined && profiles.length < PROFILE_NAMES.length ? ["--profile", profiles.join()] : [];
  return varqCommand("fuzz", "--seed", String(seed), "--runs", "1", ...chosen, ...targetArguments(target));
}

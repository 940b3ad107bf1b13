// Saves, shrinks and replays a failure. It stays a failure even if no replay shows it again.
import type { Failure, Finding } from "../../drivers/engine/result.js";
import type { Outcome } from "../../drivers/subject.js";
import { SHRINK_SECONDS, shrink } from "../../trace/generate/shrink.js";
import type { Trace } from "../../trace/schema.js";
import type { Plan } from "./options.js";
import { replayCommand, targetArguments, varqCommand } from "./paste.js";
import type { Pool } from "./pool.js";
import { PROFILE_NAMES } from "./profiles.js";
import { saveFinding, saveHistory } from "./report.js";

export interface FailedRun extends Outcome {
  readonly seed: number;
}

export interface Replays {
  readonly tried: number;
  readonly failed: number;
}

export interface CampaignFailure extends Failure {
  /** The run's own seed. */
  readonly seed: number;
  /** Absent if no trace can reproduce it, as with a real kill or a worker that died. */
  readonly trace?: Trace | undefined;
  readonly file?: string | undefined;
  /** Holds what was seen, for a failure that a replay may not show again. */
  readonly historyFile?: string | undefined;
  /** How often the saved trace was replayed, and how often it failed. */
  readonly replays?: Replays | undefined;
  readonly explanation?: string | undefined;
  /** Reproduces the failure. */
  readonly command: string;
}

const REPLAYS = 5;
/** For each round of replays: before shrinking, and after. */
const REPLAY_SECONDS = 10;

type Seen = Outcome & { readonly finding: Finding };

/**
 * Saves, shrinks, replays and saves again. An error on the way goes into `notes`, and the failure is still returned.
 */
export async function followUp(
  run: FailedRun,
  pool: Pool,
  plan: Plan,
  notes: string[],
  onShrink?: (finding: Finding, file: string | undefined) => void,
): Promise<CampaignFailure> {
  const again = { seed: run.seed, command: rerunCommand(plan, run.seed) };
  const { finding } = run;
  if (!finding) return { ...(run.failure as Failure), ...again, explanation: run.explanation };
  // If saving fails here, it is tried again below, and reported there.
  const unshrunk = await saveFinding(finding, plan.out).catch(() => undefined);
  onShrink?.(finding, unshrunk);
  const inquiry = new Inquiry({ ...run, finding }, pool, plan);
  await inquiry.pursue(notes).catch((error: Error) => notes.push(`The trace could not be shrunk: ${error.message}`));
  const { finding: shrunk, explanation, history } = inquiry.last;
  const { replays } = inquiry;
  const found = { ...shrunk.failure, ...again, trace: shrunk.trace, replays, explanation };
  try {
    const file = await saveFinding(shrunk, plan.out, unshrunk);
    const isSteady = replays.failed === REPLAYS;
    const historyFile = isSteady ? undefined : await saveHistory(shrunk, file, [explanation, history]);
    return { ...found, file, historyFile, command: replayCommand(file, plan.target) };
  } catch (error) {
    notes.push(`The trace could not be saved: ${(error as Error).message}`);
    return found;
  }
}

class Inquiry {
  replays: Replays = { tried: 0, failed: 0 };

  constructor(
    /** The last run that broke the promise, which is also the shortest. */
    public last: Seen,
    private readonly pool: Pool,
    private readonly plan: Plan,
  ) {}

  async pursue(notes: string[]): Promise<void> {
    const { signal, out } = this.plan;
    this.replays = await this.repeat(this.last.finding.trace, inSeconds(REPLAY_SECONDS), REPLAYS, 1);
    if (this.replays.failed === 0) return;
    // A failure that needed several tries gets as many for each smaller trace.
    const { tried } = this.replays;
    const left = inSeconds(SHRINK_SECONDS);
    const replay = async (trace: Trace) =>
      (await this.repeat(trace, left, tried, 1)).failed > 0 ? this.last.finding.failure : undefined;
    const deadline = AbortSignal.timeout(SHRINK_SECONDS * 1000);
    await shrink(this.last.finding, replay, { signal: AbortSignal.any([deadline, ...(signal ? [signal] : [])]) });
    if (signal?.aborted || deadline.aborted) {
      const how = signal?.aborted ? "was interrupted" : `stopped after ${SHRINK_SECONDS} s`;
      notes.push(`Shrinking ${how}, so the trace may be longer than it need be.`);
    }
    this.replays = await this.repeat(this.last.finding.trace, inSeconds(REPLAY_SECONDS), REPLAYS, REPLAYS, out);
  }

  /** Replays up to `times`, or until it has failed `enough` times. */
  private async repeat(
    trace: Trace,
    left: () => number,
    times: number,
    enough: number,
    out?: string,
  ): Promise<Replays> {
    const seeking = this.last.finding.failure;
    let [tried, failed] = [0, 0];
    for (; tried < times && failed < enough && left() > 0 && !this.plan.signal?.aborted; tried++) {
      const outcome = await this.pool.run({ trace, seeking, out }, left());
      if (outcome === undefined) break;
      const failure = outcome.finding?.failure ?? outcome.failure;
      if (failure?.promise !== seeking.promise) continue;
      this.last = { ...outcome, finding: { trace, failure } };
      failed++;
    }
    return { tried, failed };
  }
}

/** Gives the seconds that are left. */
function inSeconds(seconds: number): () => number {
  const endMs = performance.now() + 1000 * seconds;
  return () => (endMs - performance.now()) / 1000;
}

function rerunCommand({ target, profiles }: Plan, seed: number): string {
  const chosen = target === undefined && profiles.length < PROFILE_NAMES.length ? ["--profile", profiles.join()] : [];
  return varqCommand("fuzz", "--seed", String(seed), "--runs", "1", ...chosen, ...targetArguments(target));
}

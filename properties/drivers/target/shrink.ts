import { isDeepStrictEqual } from "node:util";
import { shrink } from "../../trace/generate/shrink.js";
import type { Step, Trace } from "../../trace/schema.js";
import { sizesOf } from "../../trace/steps.js";
import type { Failure, Finding } from "../engine/result.js";

/** Past this many candidates the shrinker only deletes steps. */
const REPLAYS = 300;
/** Long enough that no two bodies are equal. */
const ORDINARY_BYTES = 16;
/** In steps after the one that armed it. */
const FARTHEST_KILL = 4;

function withOrdinaryBody(step: Step): Step {
  if (step.op !== "publish" && step.op !== "publishBatch") return step;
  const transient = step.persistent === false && { persistent: false };
  if (step.op === "publish") return { op: step.op, size: ORDINARY_BYTES, ...transient };
  return { op: step.op, sizes: [ORDINARY_BYTES], count: sizesOf(step).length, ...transient };
}

const withoutKill = (step: Step): Step => (step.op === "crash" ? { op: "restart" } : step);

function hasOrdinaryBody(step: Step): boolean {
  if (step.op !== "publish" && step.op !== "publishBatch") return true;
  return sizesOf(step).every((size) => size === ORDINARY_BYTES);
}

/**
 * The suite's shrinker, after sweeping guesses that save many slow replays: that no kill matters, or only the last,
 * and that no body does. Such bodies stay ordinary, so an empty one in a shrunk trace is part of the bug.
 */
export async function shrinkOnTarget(
  found: Finding,
  replay: (trace: Trace) => Promise<Failure | undefined>,
  signal: AbortSignal | undefined,
): Promise<Finding> {
  let best = found;
  async function accepts(steps: Step[]): Promise<boolean> {
    const trace = { ...best.trace, steps };
    const failure = isDeepStrictEqual(trace, best.trace) ? best.failure : await replay(trace);
    if (failure?.promise !== found.failure.promise) return false;
    best = { trace, failure };
    return true;
  }

  /** A kill between two steps reads better than one armed earlier. */
  async function disarmsAKill(): Promise<boolean> {
    const { steps } = best.trace;
    for (const [armed, step] of steps.entries()) {
      if (step.op !== "crash" || step.after === undefined) continue;
      for (let at = armed; at < steps.length && at <= armed + FARTHEST_KILL; at++) {
        if (await accepts(steps.toSpliced(armed, 1).toSpliced(at, 0, { op: "crash" }))) return true;
      }
    }
    return false;
  }

  if (!(await accepts(best.trace.steps.map(withoutKill)))) {
    const reached = best.trace.steps.slice(0, best.failure.stepIndex + 1);
    const lastKill = reached.findLastIndex((step) => step.op === "crash");
    await accepts(reached.map((step, index) => (index < lastKill ? withoutKill(step) : step)));
  }
  const ordinary = await accepts(best.trace.steps.map(withOrdinaryBody));
  const guarded = async (trace: Trace) => (ordinary && !trace.steps.every(hasOrdinaryBody) ? undefined : replay(trace));
  do best = await shrink(best, guarded, { replays: REPLAYS, signal });
  while (await disarmsAKill());
  if (!ordinary) await accepts(best.trace.steps.map(withOrdinaryBody));
  return best;
}

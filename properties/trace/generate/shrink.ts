import type { Step, Trace } from "../schema.js";
import { disarmed, merged, SWEEPING_GUESSES, simplerSettings, simplerSteps } from "./simplify.js";

/** Most findings shrink in a second or two, but each replay of a livelock takes that long. */
export const SHRINK_SECONDS = 30;

interface Broken {
  readonly promise: string;
  readonly stepIndex: number;
}

interface Found<Failure> {
  readonly trace: Trace;
  readonly failure: Failure;
}

export interface ShrinkSettings {
  /** Past this many replays only deletions are tried. Default 1500. */
  readonly replays?: number | undefined;
  /** Aborting gives the shortest finding so far. Default: after `SHRINK_SECONDS`. */
  readonly signal?: AbortSignal | undefined;
}

/** Shrinks a finding until no single step can be deleted. Each smaller trace must break the same promise. */
export async function shrink<Failure extends Broken>(
  found: Found<Failure>,
  replay: (trace: Trace) => Promise<Failure | undefined>,
  { replays = 1500, signal = AbortSignal.timeout(SHRINK_SECONDS * 1000) }: ShrinkSettings = {},
): Promise<Found<Failure>> {
  let best = found;
  const tried = new Set<string>([JSON.stringify(found.trace)]);
  const steps = (): Step[] => best.trace.steps;
  const withSteps = (next: Step[]): Trace => ({ ...best.trace, steps: next });

  async function accepts(trace: Trace): Promise<boolean> {
    const key = JSON.stringify(trace);
    if (signal.aborted || tried.has(key)) return false;
    tried.add(key);
    const failure = await replay(trace);
    if (failure?.promise !== found.failure.promise) return false;
    best = { trace, failure };
    return true;
  }

  async function acceptsAny(traces: readonly Trace[]): Promise<boolean> {
    for (const trace of traces) {
      if (tried.size < replays && (await accepts(trace))) return true;
    }
    return false;
  }

  async function deleteRuns(length: number): Promise<void> {
    for (let end = steps().length; end > 0; end -= length) {
      const start = Math.max(0, end - length);
      await accepts(withSteps(steps().toSpliced(start, end - start)));
    }
  }

  /** Some steps can be deleted only together, such as a publish and the fetch that takes it. */
  async function deletePairs(): Promise<void> {
    for (let first = 0; first < steps().length; first++) {
      const rest = steps().toSpliced(first, 1);
      await acceptsAny(rest.slice(first, first + 12).map((_, offset) => withSteps(rest.toSpliced(first + offset, 1))));
    }
  }

  /** Folds each step into one of the next few, or that one into it. */
  async function merge(): Promise<void> {
    for (let index = steps().length - 2; index >= 0; index--) {
      const all = steps();
      const folds = all.slice(index + 1, index + 6).flatMap((later, offset) => {
        const both = merged(all[index] as Step, later);
        if (both === undefined) return [];
        const at = index + 1 + offset;
        return [all.with(index, both).toSpliced(at, 1), all.with(at, both).toSpliced(index, 1)];
      });
      await acceptsAny(folds.map(withSteps));
    }
  }

  async function simplify(): Promise<void> {
    while (await acceptsAny(simplerSettings(best.trace)));
    for (let index = 0; index < steps().length; index++) {
      while (await acceptsAny(simplerSteps(steps()[index] as Step).map((s) => withSteps(steps().with(index, s)))));
    }
  }

  await accepts(withSteps(steps().slice(0, found.failure.stepIndex + 1)));
  for (const guess of SWEEPING_GUESSES) await accepts(withSteps(guess(steps())));
  for (let length = steps().length >> 1; length > 1; length >>= 1) await deleteRuns(length);
  // Each pass runs only when those before it are stuck, so the last round has tried deleting every step.
  const passes = [
    () => deleteRuns(1),
    merge,
    deletePairs,
    () => acceptsAny(disarmed(steps()).map(withSteps)),
    simplify,
  ];
  for (let next = 0; next < passes.length; ) {
    const before = best;
    await passes[next]?.();
    next = best === before ? next + 1 : 0;
  }
  return best;
}

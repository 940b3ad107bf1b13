// Which checks a mutant faces, and in what order.
import type { Reach } from "./thread.js";

/** A check, as the run without mutants found it. */
export interface Measured {
  readonly group: string;
  readonly name: string;
  readonly isGenerated: boolean;
  readonly seconds: number;
  readonly reach: Reach;
}

/** The CPU time that a mutant may spend on each of the three kinds of check. */
const BUDGET_SECONDS = Number(process.env.VARQ_MUTANT_SECONDS ?? 1);
/** Mutants are numbered in the order of the source, so these are the lines around one. */
const NEIGHBOURS = 8;
/** What it costs to ask for any check. */
const OVERHEAD_SECONDS = 0.001;

/** The killers of other mutants, in the order given, then examples and seeds. The three take turns, by the time each has had. */
export function schedule(mutant: number, checks: readonly Measured[], killers: readonly Measured[]): Measured[] {
  const ranked = byPromise(mutant, checks);
  const kinds = [killers, ranked.filter((check) => !check.isGenerated), ranked.filter((check) => check.isGenerated)];
  const taken = new Set<Measured>();
  return kinds
    .flatMap((kind) => withinBudget(kind, taken))
    .sort((a, b) => a.start - b.start)
    .map(({ check }) => check);
}

/** First the checks that are quick, and that reach what few others do in the lines around the mutant. */
function byPromise(mutant: number, checks: readonly Measured[]): Measured[] {
  const around = (reach: Reach): Reach => reach.subarray(Math.max(0, mutant - NEIGHBOURS), mutant + NEIGHBOURS + 1);
  const totals: number[] = [];
  for (const { reach } of checks)
    for (const [at, level] of around(reach).entries()) totals[at] = (totals[at] ?? 0) + level;
  const promiseOf = ({ reach, seconds }: Measured): number =>
    around(reach).reduce((sum, level, at) => sum + level / (totals[at] || 1), 0) /
    Math.sqrt(seconds + OVERHEAD_SECONDS);
  return checks
    .map((check) => ({ check, promise: promiseOf(check) }))
    .sort((a, b) => b.promise - a.promise)
    .map(({ check }) => check);
}

function withinBudget(checks: readonly Measured[], taken: Set<Measured>): { check: Measured; start: number }[] {
  const turns: { check: Measured; start: number }[] = [];
  let start = 0;
  for (const check of checks) {
    if (taken.has(check) || (start > 0 && start + check.seconds > BUDGET_SECONDS)) continue;
    taken.add(check);
    turns.push({ check, start });
    start += check.seconds + OVERHEAD_SECONDS;
  }
  return turns;
}

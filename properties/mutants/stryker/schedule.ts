import type { Check } from "./checks.js";

export interface Timed extends Omit<Check, "run"> {
  readonly seconds: number;
  /** How often it reaches the mutant in question. */
  readonly reaches?: number | undefined;
}

/** The CPU time that a mutant spends on seeds, and again on examples. Raising it runs only the survivors again. */
const BUDGET_SECONDS = Number(process.env.VARQ_MUTANT_SECONDS ?? 3);

/** Seeds in their order and examples that are quick or reach the mutant often, taking turns by the time that each kind has had. */
export function schedule<Entry extends Timed>(checks: readonly Entry[]): Entry[] {
  const seeds = checks.filter(({ isGenerated }) => isGenerated);
  const examples = checks.filter(({ isGenerated }) => !isGenerated).sort((a, b) => focus(b) - focus(a));
  return [...withinBudget(seeds), ...withinBudget(examples)]
    .sort((a, b) => a.start - b.start)
    .map(({ check }) => check);
}

const focus = ({ reaches = 1, seconds }: Timed): number => Math.log2(1 + reaches) / seconds;

function withinBudget<Entry extends Timed>(checks: readonly Entry[]): { check: Entry; start: number }[] {
  const taken: { check: Entry; start: number }[] = [];
  let start = 0;
  for (const check of checks) {
    if (start >= BUDGET_SECONDS) break;
    taken.push({ check, start });
    start += check.seconds;
  }
  return taken;
}

// The entry point of each copy. A hunt runs one strategy until a promise breaks; the results are printed as JSON.

import type { Finding } from "../../drivers/engine/result.js";
import { shrinkFinding } from "../../search/profiles.js";
import { STRATEGIES, type Strategy } from "./strategies.js";

export interface Order {
  readonly strategy: Strategy;
  readonly firstSeed: number;
  /** In CPU time, for each hunt. Without it, a hunt lasts as long as the strategy has seeds. */
  readonly budgetSeconds?: number | undefined;
  /**
   * Set when comparing strategies: warm up, and if the first hunt catches the bug, run this many on different seeds.
   */
  readonly hunts?: number | undefined;
  /** Whether to shrink the first hunt's failing trace. */
  readonly shrinks: boolean;
}

export interface Hunt {
  readonly cpuSeconds: number;
  /** Includes waiting for the disk, but is fair only on a machine that runs nothing else. */
  readonly clockSeconds: number;
  readonly runs: number;
  readonly steps: number;
  readonly caught?: Finding & { readonly profile: string; readonly seed: number };
}

export type Hunts = readonly [first: Hunt, ...later: Hunt[]];

/** Before a comparison, other seeds are run untimed, so that JIT compilation is not counted. */
const WARM_UP = { firstSeed: 2 ** 30, seconds: 2 };
/** More seeds than any hunt uses, so that no two hunts share a trace. */
const SEEDS_APART = 10_000;

/** What this process has used, in all of its threads. Unlike the clock, it hardly depends on what else is running. */
function cpuSeconds(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

async function warmUp(strategy: Strategy): Promise<void> {
  const until = cpuSeconds() + WARM_UP.seconds;
  for (let seed = WARM_UP.firstSeed; cpuSeconds() < until; seed += SEEDS_APART) {
    await hunt({ strategy, budgetSeconds: until - cpuSeconds() }, seed);
  }
}

async function hunt(
  { strategy, budgetSeconds = Infinity }: Pick<Order, "strategy" | "budgetSeconds">,
  firstSeed: number,
): Promise<Hunt> {
  const attempts = STRATEGIES[strategy](firstSeed);
  const start = cpuSeconds();
  const startMs = performance.now();
  const spent = { cpuSeconds: 0, clockSeconds: 0, runs: 0, steps: 0 };
  for (const { profile, seed, run } of attempts) {
    const { counts, finding } = await run();
    spent.cpuSeconds = cpuSeconds() - start;
    spent.clockSeconds = (performance.now() - startMs) / 1000;
    spent.runs++;
    spent.steps += counts.steps ?? 0;
    if (finding) return { ...spent, caught: { profile, seed, ...finding } };
    if (spent.cpuSeconds >= budgetSeconds) break;
  }
  return spent;
}

async function obey(order: Order): Promise<Hunts> {
  const { strategy, firstSeed, hunts, shrinks } = order;
  if (hunts !== undefined) await warmUp(strategy);
  const first = await hunt(order, firstSeed);
  if (!first.caught) return [first];
  const later: Hunt[] = [];
  for (let nth = 1; nth < (hunts ?? 1); nth++) later.push(await hunt(order, firstSeed + nth * SEEDS_APART));
  const caught = { ...first.caught, ...(shrinks && (await shrinkFinding(first.caught))) };
  return [{ ...first, caught }, ...later];
}

console.log(JSON.stringify(await obey(JSON.parse(process.argv[2] as string))));

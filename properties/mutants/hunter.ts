// The program in each copy: it runs one strategy until a promise breaks, and prints a `Hunt` as JSON.
import { shrinkFinding } from "../run/profiles.js";
import type { Finding } from "../run/result.js";
import { cpuSeconds } from "./cpu.js";
import { STRATEGIES, type Strategy } from "./strategies.js";

export interface Order {
  readonly strategy: Strategy;
  readonly firstSeed: number;
  /** In CPU time. Without it, the hunt lasts as long as the strategy has seeds. */
  readonly budgetSeconds?: number | undefined;
  readonly shrinks: boolean;
  readonly warmsUp: boolean;
}

export interface Hunt {
  readonly cpuSeconds: number;
  readonly runs: number;
  readonly steps: number;
  readonly caught?: Finding & { readonly profile: string; readonly seed: number };
}

/** Compiling the engine and the runner is start-up. For a comparison it is paid for beforehand, on other seeds. */
const WARM_UP = { firstSeed: 2 ** 30, runs: 30 };

async function warmUp(strategy: Strategy): Promise<void> {
  let runs = 0;
  for (const { run } of STRATEGIES[strategy](WARM_UP.firstSeed)) {
    if (runs++ === WARM_UP.runs) return;
    await run();
  }
}

async function hunt({ strategy, firstSeed, budgetSeconds = Infinity, shrinks, warmsUp }: Order): Promise<Hunt> {
  if (warmsUp) await warmUp(strategy);
  const attempts = STRATEGIES[strategy](firstSeed);
  const start = cpuSeconds();
  const spent = { cpuSeconds: 0, runs: 0, steps: 0 };
  for (const { profile, seed, run } of attempts) {
    const { counts, finding } = await run();
    spent.cpuSeconds = cpuSeconds() - start;
    spent.runs++;
    spent.steps += counts.steps ?? 0;
    if (finding) return { ...spent, caught: { profile, seed, ...(shrinks ? await shrinkFinding(finding) : finding) } };
    if (spent.cpuSeconds >= budgetSeconds) break;
  }
  return spent;
}

console.log(JSON.stringify(await hunt(JSON.parse(process.argv[2] as string))));

// Two ways to look for a bug. They share the runner and its invariants, and differ in the traces that they try.
import fc from "fast-check";
import type { SeedResult } from "../../drivers/engine/result.js";
import { PROFILES } from "../../search/profiles.js";
import { runOnce } from "../../search/run-once.js";
import type { Step } from "../../trace/schema.js";

export interface Attempt {
  readonly profile: string;
  readonly seed: number;
  run(): Promise<SeedResult>;
}

/** Under 1, so that a profile with only a few seeds starts early, and not after half of the other runs. */
const HEAD_START = 0.25;
/** One seed of these takes as long as a hundred of the others, so they come last. */
const COSTLY = ["sizes", "repetition"];

/** The fixed seeds of `npm test`, shifted by `firstSeed`, with the quick ones first. The rest advance evenly. */
function suite(firstSeed: number): Attempt[] {
  return PROFILES.flatMap(({ name, fixedSeeds, run }) =>
    Array.from({ length: fixedSeeds }, (_, index) => {
      const seed = firstSeed + index;
      return {
        due: name === "quick" ? 0 : (index + HEAD_START) / fixedSeeds + (COSTLY.includes(name) ? 1 : 0),
        profile: name,
        seed,
        run: () => run(seed),
      };
    }),
  ).sort((a, b) => a.due - b.due);
}

const size = fc.nat(1000);
const STOCK_STEPS: readonly fc.Arbitrary<Step>[] = [
  fc.record({ op: fc.constant("publish"), size, persistent: fc.boolean() }),
  fc.record({ op: fc.constant("publishBatch"), sizes: fc.array(size, { minLength: 1 }), persistent: fc.boolean() }),
  fc.constant({ op: "fetch" }),
  fc.record({ op: fc.constant("fetchBatch"), max: fc.integer({ min: 1, max: 10 }) }),
  fc.record({ op: fc.constant("ack"), nth: fc.nat() }),
  fc.record({ op: fc.constant("requeue"), nth: fc.nat() }),
  fc.record({ op: fc.constant("squeeze"), bytes: fc.nat(10_000) }),
  fc.constant({ op: "purge" }),
  fc.constant({ op: "flush" }),
  fc.constant({ op: "restart" }),
  fc.constant({ op: "crash", by: "kill" }),
];
const stockCommands = fc.commands<Step[], undefined>(
  STOCK_STEPS.map((steps) => steps.map((step) => ({ check: () => true, run: (taken) => void taken.push(step) }))),
);
/** The number of runs in one `fc.assert`. */
const STOCK_RUNS = 100;

/** What a user would write: `fc.commands` with its defaults, the engine's default options, and a real directory. */
function* baseline(firstSeed: number): Iterable<Attempt> {
  for (let seed = firstSeed; ; seed++) {
    // Generate one at a time, so that a run's time does not include generating the later ones.
    for (let path = 0; path < STOCK_RUNS; path++) {
      const [commands = []] = fc.sample(stockCommands, { seed, path: String(path), numRuns: 1 });
      const steps: Step[] = [];
      fc.modelRun(() => ({ model: steps, real: undefined }), commands);
      yield { profile: "baseline", seed, run: () => runOnce({ version: 1, disk: "real", steps }) };
    }
  }
}

export const STRATEGIES = { suite, baseline } as const satisfies Record<string, (seed: number) => Iterable<Attempt>>;
export type Strategy = keyof typeof STRATEGIES;

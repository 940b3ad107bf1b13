import { MIXES, type Mix } from "../generate/mixes.js";
import { type ShrinkSettings, shrink } from "../generate/shrink.js";
import { generateTrace } from "../generate/traces.js";
import type { Trace } from "../trace/schema.js";
import { sweepCrashes } from "./crash-sweep.js";
import { sweepFaults } from "./fault-sweep.js";
import type { Finding, SeedResult } from "./result.js";
import { runTrace } from "./run-trace.js";

/** One way of turning a seed into checks. */
export interface Profile {
  readonly name: string;
  readonly about: string;
  run(seed: number): Promise<SeedResult>;
}

async function runOnce(trace: Trace): Promise<SeedResult> {
  const { failure, counts } = await runTrace(trace);
  return { counts, finding: failure && { trace, failure } };
}

function profile(name: string, about: string, mix: Mix, check = runOnce): Profile {
  return { name, about, run: (seed) => check(generateTrace(mix, seed)) };
}

export const PROFILES: readonly Profile[] = [
  profile("real", "model and engine in step, on a real temporary directory", MIXES.real),
  profile("lockstep", "model and engine in step, on the simulated disk", MIXES.lockstep),
  profile("crashes", "power losses and kills, between steps and within them", MIXES.crashes),
  profile("concurrency", "calls that are not awaited, and consumers that wait", MIXES.concurrency),
  profile("faults", "a full disk, and failed or short operations", MIXES.faults),
  profile("damage", "harm to closed files, and flipped bits in reads", MIXES.damage),
  profile("crash-sweep", "a crash at every disk operation of a short trace", MIXES.short, sweepCrashes),
  profile("fault-sweep", "a fault at every disk operation of a short trace", MIXES.short, sweepFaults),
];

export function shrinkFinding(finding: Finding, settings?: ShrinkSettings): Promise<Finding> {
  return shrink(finding, async (trace) => (await runTrace(trace)).failure, settings);
}

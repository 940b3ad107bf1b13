import type { Finding, SeedResult } from "../drivers/engine/result.js";
import { generateLoad } from "../drivers/heap/loads.js";
import { generateCycle, LISTED_CYCLES } from "../trace/generate/cycles.js";
import { MIXES, type Mix } from "../trace/generate/mixes.js";
import {
  COMMAND_RETRIES,
  RETRY_MIXES,
  SHORT_RETRIES,
  STALL_RETRIES,
  UPKEEP_RETRIES,
} from "../trace/generate/retry-mixes.js";
import { shrink } from "../trace/generate/shrink.js";
import { DIMENSION_COUNT, generateSized } from "../trace/generate/sizes.js";
import { aged, generateTrace } from "../trace/generate/traces.js";
import type { Trace } from "../trace/schema.js";
import { sweepCrashes } from "./crash-sweep.js";
import { sweepFaults } from "./fault-sweep.js";
import { sweepRaces } from "./race-sweep.js";
import { runOnce } from "./run-once.js";

/** One way of turning a seed into checks. */
export interface Profile {
  readonly name: string;
  readonly about: string;
  /** `npm test` runs the seeds from 0 up to this. */
  readonly fixedSeeds: number;
  generate(seed: number): Trace;
  run(seed: number): Promise<SeedResult>;
}

function profile(
  name: string,
  about: string,
  fixedSeeds: number,
  source: Mix | readonly Mix[] | Profile["generate"],
  check: (trace: Trace) => Promise<SeedResult> = runOnce,
): Profile {
  function generate(seed: number): Trace {
    if (typeof source === "function") return source(seed);
    const mixes = [source].flat();
    return generateTrace(mixes[seed % mixes.length] as Mix, seed);
  }
  return { name, about, fixedSeeds, generate, run: (seed) => check(generate(seed)) };
}

/** Some bugs show only on a real directory, and nearly always at once. Such a trace costs as much as four others. */
const isReal = (seed: number): boolean => seed % 10 === 4;

export const PROFILES: readonly Profile[] = [
  profile("quick", "a few varied moves, for the bugs that need no more", 40, (seed) =>
    generateTrace(isReal(seed) ? MIXES.quickReal : MIXES.quick, seed),
  ),
  profile("real", "model and engine in step, on a real temporary directory", 40, MIXES.real),
  profile("lockstep", "model and engine in step, on the simulated disk", 220, MIXES.lockstep),
  profile("magnitudes", "default options, with bodies of every magnitude", 6, MIXES.magnitudes),
  profile("crashes", "power losses and kills, between steps and within them", 150, MIXES.crashes),
  profile("concurrency", "calls that are not awaited, and consumers that wait", 130, MIXES.concurrency),
  profile("stalls", "calls and timers that overtake one slow disk operation", 150, [MIXES.stalls, STALL_RETRIES]),
  profile("stall-pairs", "every pair of changes, around a stalled flush", 3, [
    MIXES.stallPairs,
    { ...MIXES.stallPairs, timedPercents: [0] },
  ]),
  profile("faults", "a full disk, and failed or short operations", 230, MIXES.faults),
  profile("stall-faults", "a fault that strikes the calls behind a slow disk operation", 20, [
    MIXES.stallFaults,
    { ...MIXES.stallFaults, timedPercents: [0, 10, 40] },
  ]),
  profile("sparse-backlog", "an open on a disk too full to compact, and the flushes that follow", 12, [
    MIXES.sparseBacklog,
    { ...MIXES.sparseBacklog, timedPercents: [0, 10, 40] },
  ]),
  profile("damage", "harm to closed files, and flipped bits in reads", 100, MIXES.damage),
  profile("crash-damage", "a bit flipped in what a crash left", 80, MIXES.crashDamage),
  profile("commands", "inspect, peek, repair, drop and the like, on what a crash left", 60, [
    MIXES.commands,
    COMMAND_RETRIES,
  ]),
  profile("aged", "crashes in a queue that has been killed hundreds of times", 2, (seed) =>
    aged(generateTrace(MIXES.crashes, seed)),
  ),
  profile("crash-sweep", "a crash at every disk operation of a short trace", 6, MIXES.short, sweepCrashes),
  profile(
    "burst-sweep",
    "the crash sweep, over every order of three calls in one turn",
    1,
    [MIXES.bursts, { ...MIXES.bursts, timedPercents: [0] }],
    sweepCrashes,
  ),
  profile("fault-sweep", "a fault at every disk operation of a short trace", 1, MIXES.short, sweepFaults),
  profile("race-sweep", "each kind of call at every disk operation of upkeep", 4, MIXES.upkeep, sweepRaces),
  profile("retries", "the profiles above, with headers, delays, deadlines, burial and clock jumps", 160, RETRY_MIXES),
  profile("retries-crash-sweep", "the crash sweep, with delays, deadlines and burial", 1, SHORT_RETRIES, sweepCrashes),
  profile("retries-fault-sweep", "the fault sweep, with delays, deadlines and burial", 1, SHORT_RETRIES, sweepFaults),
  profile("retries-race-sweep", "the race sweep, with delays, deadlines and burial", 1, UPKEEP_RETRIES, sweepRaces),
  profile("last-words", "short runs that end just after a retry, a due time, a failed publish or a browse", 100, [
    MIXES.stopInLap,
    MIXES.firstToSeeTime,
    MIXES.failAtBoundary,
    MIXES.browseIntoRest,
  ]),
  profile("sizes", "default options, with one size or count near a high power of two", DIMENSION_COUNT, generateSized),
  profile(
    "repetition",
    "a few calls thousands of times, for leaks and for work that grows",
    LISTED_CYCLES,
    generateCycle,
  ),
  profile("heap", "large loads, with the real heap weighed", 4, generateLoad),
];

export function shrinkFinding(finding: Finding): Promise<Finding> {
  return shrink(finding, async (trace) => (await runOnce(trace)).finding?.failure);
}

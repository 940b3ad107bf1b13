// Traces large enough for a leak of a few dozen bytes a message to show above the noise of the heap.
import fc from "fast-check";
import { between, sometimes } from "../../trace/generate/choices.js";
import { flush, joined, run } from "../../trace/generate/moves/steps.js";
import type { Step, Trace } from "../../trace/schema.js";

const MIB = 2 ** 20;
const MOST_MESSAGES = 30_000;
const ROUNDS = 12;
const SIZES = [between(1, 24), between(100, 1000), between(1100, 4000), between(5000, 200_000)];

/** Fills the queue to some share of its memory limit, fetches it all, and acks most of it. */
function wave(memoryLimit: number, sizes: fc.Arbitrary<number>, share: number): fc.Arbitrary<Step[]> {
  const stop = sometimes<Step>(40, { op: "restart" });
  return fc.tuple(sizes, fc.boolean(), stop, between(0, 20)).map(([size, persistent, stopped, stuck]): Step[] => {
    const count = Math.min(Math.ceil((share * memoryLimit) / size), MOST_MESSAGES);
    return [
      { op: "publishBatch", sizes: [size], count, persistent },
      flush,
      ...(stopped && persistent ? [stopped, flush] : []),
      { op: "fetchBatch", max: count },
      flush,
      { op: "ack", nth: stuck, count: Math.max(count - stuck, 1) },
      { op: "requeue", count: Math.max(stuck >> 1, 1) },
    ];
  });
}

/** Lets about `bytes` through RAM and leaves one message in 16 unacked, which must not pin its neighbours. */
function sieve(bytes: number): fc.Arbitrary<Step[]> {
  const rounds = fc.array(fc.tuple(between(400, 3000), fc.boolean()), { minLength: ROUNDS, maxLength: ROUNDS });
  return rounds.map((drawn) => {
    const steps: Step[] = [];
    let held = 0;
    for (const [size, persistent] of drawn) {
      const kept = Math.ceil(bytes / ROUNDS / size / 16);
      steps.push({ op: "publishBatch", sizes: [size], count: 16 * kept, persistent });
      steps.push({ op: "fetchBatch", max: 16 * kept });
      for (const share of [8, 4, 2, 1]) steps.push({ op: "ack", nth: held + 1, stride: 2, count: share * kept });
      held += kept;
    }
    return [...steps, flush, { op: "ack", count: held }];
  });
}

/** What the engine keeps beside `memoryBytes` is a share of the limit, so only a large limit lifts it above the noise. */
const roomy: fc.Arbitrary<Step[]> = between(10 * MIB, 14 * MIB)
  .chain(sieve)
  .map((steps) => [{ op: "squeeze", bytes: 256 * MIB }, ...steps, flush]);

/** Delayed and dead messages keep an entry in RAM, before a restart and after it. */
const PARKING: readonly Step[] = [
  { op: "publishBatch", sizes: [40], count: MOST_MESSAGES / 2, headers: [["a", "b"]] },
  { op: "fetchBatch", max: MOST_MESSAGES },
  { op: "bury", count: MOST_MESSAGES, reason: "a reason of ordinary length" },
  { op: "publishBatch", sizes: [400], count: MOST_MESSAGES / 2, delayMs: 1000 },
  flush,
  { op: "restart" },
  flush,
];

/** Seeds take the sizes in turn, so that any four in a row try each. */
export function generateLoad(seed: number): Trace {
  const sizes = SIZES[seed % SIZES.length] as fc.Arbitrary<number>;
  const ending = joined(run(flush), [run(...PARKING), roomy][seed % SIZES.length] ?? run());
  const loads = between(MIB, 2 * MIB).chain((memoryLimit) =>
    fc.tuple(sieve(4.8 * memoryLimit), wave(memoryLimit, sizes, 0.5), wave(memoryLimit, sizes, 10), ending).map(
      (waves): Trace => ({
        version: 1,
        check: "heap",
        options: { memoryLimit },
        steps: waves.flat(),
      }),
    ),
  );
  return fc.sample(loads, { seed: seed | 0, numRuns: 1, unbiased: true })[0] as Trace;
}

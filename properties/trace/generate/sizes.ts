// Traces, most at the default options, which each make one size or count large, and then crash, reopen and carry on.
// Seeds take the dimensions in turn. The first round goes just past a high power of two, since what breaks at one size
// nearly always breaks above it too. Later rounds land around any power, up to the stated limit.
import fc from "fast-check";
import type { Step, Trace } from "../schema.js";
import { between, reasons, seeds, sometimes, texts, weighted } from "./choices.js";
import { crashAt, flush, joined, kill, lift, pageAll, run, stepOf } from "./moves/steps.js";
import { sample } from "./traces.js";

const KIB = 2 ** 10;
const TURNS = 37;
const EVERYTHING = 2 ** 21;

interface Dimension {
  /** Exponents of two: for the first round, and the highest. */
  readonly powers: readonly [first: number, most: number];
  readonly disk?: Trace["disk"];
  readonly options?: Trace["options"];
  steps(amount: number): fc.Arbitrary<Step[]>;
}

const batch = (count: number, size: fc.Arbitrary<number>, persistent?: boolean) =>
  fc
    .array(size, { minLength: 1, maxLength: 3 })
    .map((sizes): Step => ({ op: "publishBatch", sizes, count, persistent }));
const times = (count: number, ...steps: Step[]) => fc.constant(Array<Step[]>(count).fill(steps).flat());
const tiny = between(0, 12);
const small: Step = { op: "publish", size: 40 };
/** A character of each length in UTF-8, and one that JSON escapes. */
const WIDTHS = ["a", "é", "€", "😀", "\0"];
const takeAll: Step = { op: "fetchBatch", max: EVERYTHING };
const order = fc.constantFrom(undefined, "reversed", "shuffled");

/** One below, at and above each power of two. */
function ladder(most: number): number[] {
  const powers = Array.from({ length: Math.floor(Math.log2(most)) }, (_, at) => 2 ** (at + 1));
  return powers.flatMap((power) => [power - 1, power, power + 1]);
}

/** An engine that is short of memory holds bodies in small pieces, so that one write has the most buffers. */
const WIDE_GROUP: Dimension = {
  powers: [11, 13],
  options: { memoryLimit: 512 * KIB, segmentBytes: 2 ** 27 },
  steps: (count) => run(small, batch(count, between(9 * KIB, 12 * KIB)), small),
};

const DIMENSIONS: Record<string, Dimension> = {
  bodyBytes: { powers: [24, 27], steps: (size) => run(small, { op: "publish", size }, small) },
  transientBodyBytes: {
    powers: [24, 27],
    steps: (size) => run(small, { op: "publish", size, persistent: false }, small, pageAll, lift, takeAll),
  },
  everyBodySize: { powers: [20, 22], steps: (most) => run({ op: "publishBatch", sizes: ladder(most) }) },
  everyBodySizeAlone: {
    powers: [17, 21],
    steps: (most) =>
      fc.tuple(sometimes(50, texts), fc.boolean()).map(([text, isPaged]): Step[] => [
        ...ladder(most).flatMap((size): Step[] => [
          { op: "publish", size, text },
          { op: "publish", size, persistent: false },
        ]),
        ...(isPaged ? [pageAll, lift] : []),
        takeAll,
      ]),
  },
  everyBatchLength: {
    powers: [11, 15],
    steps: (most) => run(...ladder(most).map((count) => batch(count, tiny))),
  },
  buffersInOneWrite: WIDE_GROUP,
  buffersInOneRealWrite: { ...WIDE_GROUP, disk: "real" },
  tailBytes: {
    powers: [21, 24],
    steps: (bytes) =>
      between(200, 9000).chain((size) => {
        const tail = batch(Math.ceil(bytes / size), fc.constant(size));
        return run(small, tail, kill, small, kill, crashAt(between(0, 2)), tail);
      }),
  },
  turnBytes: {
    powers: [20, 25],
    steps: (bytes) => {
      const publish: Step = { op: "publish", size: Math.ceil(bytes / TURNS) };
      const turn: Step[] = [{ op: "fetch" }, { op: "ack", await: false }, { ...publish, await: false }, flush];
      return joined(run(publish, publish), times(TURNS, ...turn));
    },
  },
  ackGaps: {
    powers: [17, 19],
    // Acking every other message gives the most ranges of acked ids: as many range ends as messages.
    steps: (count) =>
      run(batch(count, between(0, 2)), takeAll, { op: "ack", nth: 1, stride: 2, count: count >> 1 }, flush),
  },
  returned: {
    powers: [17, 18],
    steps: (count) =>
      run(batch(count, tiny, false), takeAll, stepOf("requeue", { count: fc.constant(count), order }), takeAll),
  },
  backlogBytes: {
    powers: [26, 28],
    steps: (bytes) => {
      const part = (persistent: boolean) =>
        batch(Math.ceil(bytes / 3 / (24 * KIB)), between(24 * KIB, 40 * KIB), persistent);
      return run(part(true), part(false), part(true), { op: "fetchBatch", max: Math.ceil(bytes / (48 * KIB)) });
    },
  },
  files: {
    powers: [8, 11],
    options: { segmentBytes: KIB },
    steps: (files) => run(batch(files, between(KIB, 1100)), flush),
  },
  callsInFlight: { powers: [10, 13], steps: (calls) => times(calls, { ...small, await: false }) },
  waiters: {
    powers: [8, 11],
    steps: (count) => joined(times(count, { op: "consume", count: 1, await: false }), run(batch(count + 1, tiny))),
  },
  attempts: { powers: [8, 12], steps: (count) => joined(run(small), times(count, { op: "fetch" }, { op: "requeue" })) },
  delayed: {
    powers: [12, 17],
    steps: (count) => {
      const delayed = (delayMs: number) => batch(count, tiny).map((step) => ({ ...step, delayMs }));
      return run(delayed(2000), small, delayed(1000), kill, { op: "clock", jumpMs: 1000 }, { op: "browse" });
    },
  },
  expired: {
    powers: [13, 17],
    steps: (count) => {
      const expiring = batch(count, tiny).map((step) => ({ ...step, ttlMs: 1000 }));
      return run(
        expiring,
        small,
        { op: "clock", jumpMs: 1000 },
        fc.constantFrom<Step>(takeAll, { op: "wait", ms: 2000 }),
      );
    },
  },
  dead: {
    powers: [13, 16],
    steps: (count) => {
      const bury = stepOf("bury", { count: fc.constant(count), order, reason: reasons });
      return run(batch(count, tiny), takeAll, bury, flush, kill, { op: "revive", stride: 2, count: count >> 1 }, flush);
    },
  },
  headerBytes: {
    powers: [16, 16],
    steps: (most) => {
      const inEachWidth = (headerBytes: number) => WIDTHS.map((text): Step => ({ ...small, headerBytes, text }));
      return run(...ladder(most).flatMap(inEachWidth), pageAll, lift);
    },
  },
};

export const DIMENSION_COUNT: number = Object.keys(DIMENSIONS).length;

function aftermath(disk: Trace["disk"]): fc.Arbitrary<Step[]> {
  const crash = disk === "real" ? kill : weighted<Step>([1, kill], [2, stepOf("crash", { seed: seeds })]);
  const some = stepOf("fetchBatch", { max: between(1, 200) });
  const ack = stepOf("ack", { nth: between(0, 3), count: between(1, 100), stride: between(1, 3), order });
  const emptyOut: Step[] = [small, takeAll, { op: "ack", count: EVERYTHING }];
  return run(crash, small, some, ack, crash, ...emptyOut, flush, ...emptyOut, { op: "wait", ms: 3000 });
}

export function generateSized(seed: number): Trace {
  const [about, dimension] = Object.entries(DIMENSIONS)[seed % DIMENSION_COUNT] as [string, Dimension];
  const { powers, disk = "simulated", options, steps } = dimension;
  const [first, most] = powers;
  const near = fc.tuple(between(first >> 1, most), weighted<number>([3, between(-2, 2)], [1, between(-40, 40)]));
  const amounts =
    seed < DIMENSION_COUNT
      ? between(1, 40).map((more) => 2 ** first + more)
      : near.map(([power, more]) => Math.max(2, Math.min(2 ** power + more, 2 ** most)));
  const traces = fc
    .tuple(amounts, seeds)
    .chain(([amount, seed]) =>
      joined(steps(amount), aftermath(disk)).map(
        (steps): Trace => ({ version: 1, about: `Real size: ${about} near ${amount}.`, seed, disk, options, steps }),
      ),
    );
  return sample(traces, seed);
}

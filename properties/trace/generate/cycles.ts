// Short runs of calls, to be repeated thousands of times. Seeds take the listed ones in turn, and then mix them.
import fc from "fast-check";
import type { Step, Trace } from "../schema.js";
import { between } from "./choices.js";
import { fetchAll, flush, lift, pageAll } from "./moves/steps.js";
import { sample } from "./traces.js";

const publish: Step = { op: "publish", size: 24 };
const transient: Step = { ...publish, persistent: false };
const fetch: Step = { op: "fetch" };
const ack: Step = { op: "ack" };
const requeue: Step = { op: "requeue" };
const consume: Step = { op: "consume", count: 1 };
const waitLong: Step = { op: "fetchBatch", max: 1, waitMs: 2 ** 30 };
const delayed: Step = { ...publish, delayMs: 1 };
const tick: Step = { op: "clock", jumpMs: 1 };
const bury: Step = { op: "bury", reason: "no" };
const revive: Step = { op: "revive" };
/** A large prime, so that modulo a changing count it picks varied places. */
const ANYWHERE = 1_000_003;
const IDLE_MS = 2000;
const SMALL_LIMIT = 2 ** 14;

/** Messages that are never acked. They expose memory that is freed only when the queue is empty. */
const STUCK: Step[] = [publish, transient, fetchAll, { ...publish, delayMs: 2 ** 40 }];

/** Each leaves the queue as it found it, once what it published is consumed. */
const ROUND_TRIPS: readonly Step[][] = [
  [publish, fetch, ack, transient, fetch, requeue, fetch, ack],
  [{ op: "fetchBatch", max: 1, waitMs: 1 }, { op: "wait", ms: 1 }, fetch, flush],
  [consume, { op: "abort" }, waitLong, { op: "abort" }],
  [consume, publish, waitLong, transient],
  [{ op: "consume", count: 2 ** 21 }, transient],
  [{ op: "restart" }],
  [publish, consume, consume, { op: "restart" }],
  [publish, transient, pageAll, lift, fetchAll, requeue, pageAll, lift],
  [publish, transient, { op: "purge" }, { op: "misuse" }, { op: "openAgain" }],
  [{ op: "publishBatch", sizes: [300], count: 3 }, fetchAll, { op: "ack", nth: 1 }, { op: "wait", ms: IDLE_MS }],
];

/**
 * Kept apart from `ROUND_TRIPS`, whose steps are mixed into other cycles: these could leave messages delayed or dead.
 */
const RETRY_TRIPS: readonly Step[][] = [
  [delayed, consume, { op: "wait", ms: 1 }, { ...requeue, delayMs: 1 }, tick, fetch, bury, revive, fetch, ack],
  [{ ...publish, ttlMs: 1, headers: [["a", "b"]] }, { ...transient, ttlMs: 1 }, { op: "browse" }, tick, fetch],
];
const RETRY_CROWDS: typeof CROWDS = [
  // The purge drops what mixed-in steps publish, since a browse rightly costs more as the backlog grows.
  [
    [{ ...publish, delayMs: 2 ** 40 }],
    [delayed, tick, { op: "browse" }, fetch, ack, publish, fetch, ack, flush, { op: "purge" }],
  ],
  [
    [publish, fetch, bury],
    [publish, fetch, bury, { ...revive, nth: ANYWHERE }, fetch, ack, flush],
  ],
];

/** Steps that build up a backlog (the `crowd`), and then the calls whose cost must not depend on its size. */
const CROWDS: readonly (readonly [crowd: Step[], cycle: Step[]])[] = [
  [[], [publish, fetch, ack, flush]],
  [[publish], [fetch, requeue, fetch, ack, transient]],
  [
    [transient, fetch, transient, fetch, transient, fetch],
    [ack, { ...ack, newest: true }, { ...ack, nth: ANYWHERE }],
  ],
  [
    [publish, fetch],
    [publish, fetch, { ...ack, newest: true }, flush],
  ],
  [
    [transient, fetch, transient, fetch, transient, fetch],
    [requeue, { ...requeue, newest: true }, { ...requeue, nth: ANYWHERE }],
  ],
  [
    [publish, publish, fetchAll, { ...ack, newest: true }],
    [
      { ...ack, nth: ANYWHERE },
      { op: "wait", ms: 100 },
    ],
  ],
  [
    [consume, waitLong, consume],
    [transient, { op: "abort", nth: ANYWHERE }],
  ],
  [[{ ...publish, await: false }], [{ ...fetch, await: false }]],
  [
    [publish, fetch, transient, fetch],
    [transient, pageAll, lift, { op: "purge" }],
  ],
];

const CYCLES: readonly (readonly [crowd: Step[] | undefined, cycle: Step[]])[] = [
  ...ROUND_TRIPS.map((trip) => [undefined, trip] as [undefined, Step[]]),
  ...CROWDS,
  ...RETRY_TRIPS.map((trip) => [undefined, trip] as [undefined, Step[]]),
  ...RETRY_CROWDS,
];

export const LISTED_CYCLES: number = CYCLES.length;

export function generateCycle(seed: number): Trace {
  const [crowd, cycle] = CYCLES[seed % LISTED_CYCLES] as (typeof CYCLES)[number];
  const isMixed = seed >= LISTED_CYCLES;
  // Small files and pages, so that whatever is kept for each is soon given back.
  const options = fc.record({
    segmentBytes: fc.constant(crowd ? undefined : 4096),
    pageEntries: between(8, 32),
    memoryLimit: fc.constantFrom(undefined, isMixed ? SMALL_LIMIT : undefined),
  });
  const more = fc.array(fc.constantFrom(...ROUND_TRIPS.flat()), { maxLength: isMixed ? 4 : 0 });
  const traces = fc.tuple(options, more).map(([options, more]): Trace => {
    if (!crowd)
      return {
        version: 1,
        check: "leak",
        options,
        crowd: isMixed && seed % 2 ? [] : STUCK,
        steps: [...cycle, ...more],
      };
    // These may cost in proportion to the backlog, so leave them out.
    const steady = more.filter(({ op }) => !["restart", "fetchBatch", "consume"].includes(op));
    // A queue that falls idle may copy a small share of its limit. That must level off within the sizes that are tried.
    const fallsIdle = steady.some((step) => step.op === "wait" && step.ms >= IDLE_MS);
    const limited = fallsIdle ? { ...options, memoryLimit: SMALL_LIMIT } : options;
    return { version: 1, check: "growth", options: limited, crowd, steps: [...cycle, ...steady] };
  });
  return sample(traces, seed);
}

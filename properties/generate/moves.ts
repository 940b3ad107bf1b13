// The moves that a trace is drawn from. Most are one step; a few are short runs that chance would seldom line up.
import fc from "fast-check";
import { DAMAGE_KINDS, type FaultKind } from "../disk/index.js";
import type { Step, StepOf } from "../trace/schema.js";
import { between, seeds, sometimes, weighted } from "./choices.js";
import { type Style, sizePalettes, tinyOptions } from "./style.js";

const ROOMY_BYTES = 2 ** 26;
const ALL = 500;
/** A batch's bodies come to about this much at most, which keeps a step quick. */
const BATCH_BYTES = 400_000;

type Fields<Op extends Step["op"]> = { [Name in keyof Omit<StepOf<Op>, "op">]: fc.Arbitrary<StepOf<Op>[Name]> };

function stepOf<Op extends Step["op"]>(op: Op, fields: Fields<Op>): fc.Arbitrary<StepOf<Op>> {
  return fc.record({ op: fc.constant(op), ...fields }) as fc.Arbitrary<StepOf<Op>>;
}

const run = (...steps: (Step | fc.Arbitrary<Step | undefined>)[]): fc.Arbitrary<Step[]> =>
  fc
    .tuple(...steps.map((step) => (step instanceof fc.Arbitrary ? step : fc.constant(step))))
    .map((drawn) => drawn.filter((step) => step !== undefined));

const repeated = (steps: fc.Arbitrary<Step[]>, minLength: number, maxLength: number): fc.Arbitrary<Step[]> =>
  fc.array(steps, { minLength, maxLength, size: "max" }).map((runs) => runs.flat());

const cause = { seed: seeds, by: sometimes(35, "kill") };
const newOptions = sometimes(20, tinyOptions);
const soon = weighted([3, between(0, 3)], [2, between(4, 12)], [1, between(13, 40)]);
const crash = stepOf("crash", { ...cause, options: newOptions });
const crashSoon = stepOf("crash", {
  ...cause,
  after: soon,
  again: sometimes(35, fc.array(fc.record({ ...cause, after: between(0, 40) }), { minLength: 1, maxLength: 2 })),
});
const restart = stepOf("restart", { options: newOptions });
const kill: Step = { op: "crash", by: "kill" };
const flush: Step = { op: "flush" };
const lift: Step = { op: "squeeze", bytes: ROOMY_BYTES };
const squeezeTo = (percent: fc.Arbitrary<number>) => stepOf("squeeze", { bytes: fc.constant(0), percent });
const nudge = squeezeTo(between(40, 99));

function fault(...kinds: FaultKind[]): fc.Arbitrary<Step> {
  const times = weighted<number | undefined>([6, undefined], [2, between(2, 4)], [1, 1000]);
  return stepOf("fault", { kind: fc.constantFrom(...kinds), after: soon, times, seed: seeds });
}

const fullDisk = stepOf("fault", {
  kind: fc.constant("full"),
  after: soon,
  roomBytes: sometimes(60, between(0, 4000)),
});

/** Each is built only if a trace draws on it. */
export function movesOf({ options, sizes, transientPercent, unawaitedPercent }: Style) {
  const size = sizePalettes(options)[sizes];
  const call = { await: sometimes(unawaitedPercent, false) };
  const message = {
    persistent: sometimes(transientPercent, false),
    fill: sometimes(12, fc.constantFrom("zeros", "ones", "text", "record")),
  };
  const publish = stepOf("publish", { size, ...message, ...call });
  const batchOf = (count: fc.Arbitrary<number>, bodySize = size): fc.Arbitrary<Step> =>
    stepOf("publishBatch", {
      sizes: fc.array(bodySize, { minLength: 1, maxLength: 3 }),
      count,
      ...message,
      ...call,
    }).map((step) => ({
      ...step,
      count: Math.min(step.count ?? 0, Math.ceil(BATCH_BYTES / Math.max(...step.sizes, 1))),
    }));
  const fetch = stepOf("fetch", call);
  const selection = {
    nth: sometimes(60, between(0, 12)),
    count: weighted<number | undefined>([6, undefined], [3, between(1, 8)], [1, ALL]),
    stride: sometimes(25, between(2, 3)),
  };
  const batchBounds = {
    max: weighted<number>([5, between(1, 6)], [2, between(7, 30)], [1, ALL]),
    maxBytes: sometimes(20, weighted([1, size], [1, between(0, 2000)])),
  };
  const ack = stepOf("ack", { ...selection, ...call });
  const ackAlternate = (count: number): Step => ({ op: "ack", nth: 1, stride: 2, count: Math.max(count, 1) });

  return {
    publish: () => run(publish),
    publishBatch: () => run(batchOf(weighted([6, between(2, 8)], [3, between(9, 40)], [1, between(0, 1)]))),
    fetch: () => repeated(run(fetch), 1, 3),
    fetchBatch: () => run(stepOf("fetchBatch", { ...batchBounds, ...call })),
    ack: () => run(ack),
    requeue: () => run(stepOf("requeue", { ...selection, ...call })),
    squeeze: () => run(stepOf("squeeze", { bytes: weighted<number>([2, 0], [3, between(1, 6000)]), ...call })),
    nudge: () => run(nudge),
    lift: () => run(lift),
    purge: () => run(stepOf("purge", call)),
    flush: () => run(stepOf("flush", call)),
    drain: () => run({ op: "drain" }),
    wait: () => run(stepOf("wait", { ms: weighted<number>([3, 100], [3, between(1, 99)], [1, 10_000]) })),
    restart: () => run(restart),
    kill: () => run(kill),
    crash: () => run(crash),
    crashSoon: () => run(crashSoon),
    advance: () => run(stepOf("advance", { operations: between(1, 5) })),
    waitForBatch: () =>
      run(stepOf("fetchBatch", { ...batchBounds, waitMs: fc.constantFrom(1, 100, 10 ** 6), ...call })),
    consume: () => run(stepOf("consume", { count: weighted([3, between(1, 4)], [1, between(5, 60)]), ...call })),
    abort: () => run(stepOf("abort", { nth: between(0, 3), ...call })),
    openAgain: () => run({ op: "openAgain" }),
    misuse: () => run(stepOf("misuse", { nth: between(0, 99) })),
    fault: () => run(fault("failedWrite", "failedSync", "failedSync", "failedRead", "tooManyFiles", "failedCall")),
    shortIo: () => run(fault("shortRead", "shortWrite")),
    flippedRead: () => run(fault("flippedRead")),
    fullDisk: () => run(fullDisk),
    heal: () => run({ op: "heal" }),
    damage: () => {
      const at = weighted([1, between(0, 64)], [3, between(0, 4000)]);
      const place = { file: between(0, 30), at, bit: between(0, 7), bytes: sometimes(70, between(1, 600)) };
      return run(stepOf("damage", { kind: fc.constantFrom(...DAMAGE_KINDS, "flip", "flip"), ...place }));
    },

    /** Publishes in flight together, which must share a sync. */
    window: () => run(...Array(3).fill(publish.map((step) => ({ ...step, await: false }))), publish),
    /** More messages than a page of the default size holds. */
    flood: () => run(batchOf(options.pageEntries ? between(50, 200) : between(2100, 4500), between(0, 24))),
    /** Pages out by halves, so that alphas stay at both ends. */
    spread: () =>
      run(
        lift,
        batchOf(between(24, 60), between(100, 400)),
        squeezeTo(between(20, 70)),
        lift,
        batchOf(between(3, 10), between(200, 900)),
        squeezeTo(between(75, 99)),
        lift,
        publish,
        sometimes(50, stepOf("fetchBatch", { max: between(20, 70) })),
      ),
    /** Consumes what is paged out while newer messages wait in RAM. */
    catchUp: () =>
      between(1, 6).chain((count) =>
        run(
          batchOf(fc.constant(count)),
          { op: "squeeze", bytes: 0 },
          lift,
          publish,
          ...Array(count).fill(fetch),
          publish,
        ),
      ),
    /** Pages out some of the unacked and returned bodies, then delivers them again. */
    handBack: () =>
      run(
        batchOf(between(2, 6)),
        stepOf("fetchBatch", { max: between(2, 6) }),
        sometimes(50, nudge),
        stepOf("requeue", { ...selection, count: between(1, 6) }),
        sometimes(70, nudge),
        fetch,
        fetch,
      ),
    /** Leaves a few old messages unacked all over the log, which calls for compaction. */
    thinOut: () =>
      between(16, 64).chain((count) =>
        run(
          batchOf(fc.constant(count), between(150, 500)),
          { op: "fetchBatch", max: ALL },
          ...[2, 4, 8].map((share) => ackAlternate(Math.floor(count / share))),
          weighted<Step>([3, flush], [1, { op: "wait", ms: 10_000 }], [1, { op: "restart" }]),
        ),
      ),
    /** Empties the newest files while older ones live, reopens, and then builds on what is left. */
    ackNewest: () =>
      fc
        .tuple(between(1, 6), between(2, 10))
        .chain(([spared, acked]) =>
          run(
            { op: "drain" },
            batchOf(fc.constant(spared + acked), between(100, 600)),
            { op: "fetchBatch", max: ALL },
            { op: "ack", nth: spared, count: acked },
            { op: "restart" },
            publish,
            { op: "fetchBatch", max: ALL },
            stepOf("ack", { count: weighted([2, spared], [1, between(1, 6)]) }),
            flush,
            fc.constantFrom<Step>(kill, kill, { op: "restart" }),
          ),
        ),
    /** Many flushes of acks, so that whatever records them must start afresh. */
    churn: () => repeated(run(publish, { op: "fetch" }, { op: "ack", nth: 1 }, flush), 3, 24),
    /** Acks that nothing but the clock sends to the disk. */
    lateAck: () =>
      run(
        fetch,
        ack,
        sometimes(40, { op: "wait", ms: 60 }),
        sometimes(40, ack),
        stepOf("wait", { ms: fc.constantFrom(40, 100, 100) }),
        kill,
      ),
    /** What a kill leaves in the cache must be safe before the next process builds on it. */
    killThenPower: () =>
      run(
        stepOf("crash", { seed: seeds, by: fc.constant("kill"), after: between(0, 6) }),
        publish,
        sometimes(50, publish),
        stepOf("crash", { seed: seeds }),
      ),
    /** The cache may hold what a failed sync dropped. */
    failedSyncThenPower: () =>
      run(
        fault("failedSync"),
        publish,
        sometimes(50, flush),
        fc.constantFrom<Step>(kill, { op: "restart" }),
        sometimes(70, publish),
        stepOf("crash", { seed: seeds }),
      ),
    /** Acking must free space with no help from outside. */
    drainWhenFull: () =>
      run(fullDisk, batchOf(between(4, 30)), sometimes(40, restart), { op: "drain" }, flush, publish),
  };
}

export type MoveName = keyof ReturnType<typeof movesOf>;

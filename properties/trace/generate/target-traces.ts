// Traces for someone else's queue. Each call costs real I/O and each crash many images, so they are short.

import fc from "fast-check";
import type { Step } from "../schema.js";
import { between, weighted } from "./choices.js";
import { joined, repeated, unanswered } from "./moves/steps.js";

type Steps = fc.Arbitrary<Step[]>;

const step = (shape: Record<string, unknown>): Steps => {
  const fields = Object.entries(shape).map(([name, value]) => [
    name,
    value instanceof fc.Arbitrary ? value : fc.constant(value),
  ]);
  return fc.record(Object.fromEntries(fields)).map((made) => [{ ...made } as Step]);
};
const maybe = (part: Steps): Steps => repeated(part, 0, 1);

/** Within a sector, across two or three, and across pages. Bodies this long differ, which keeps the checker quick. */
const size = weighted<number>([5, between(12, 60)], [4, between(400, 1600)], [1, between(4000, 9000)]);
const sizes = fc.array(size, { minLength: 1, maxLength: 3 });
const anySize = weighted<number>([6, size], [2, between(0, 11)], [1, fc.constantFrom(255, 256, 65_535, 65_536)]);

const publish = step({ op: "publish", size });
const fetch = step({ op: "fetch" });
const ack = step({ op: "ack", nth: between(0, 2) });
const requeue = step({ op: "requeue", nth: between(0, 2) });
const restart = step({ op: "restart" });
const drain = step({ op: "drain" });
const batch = (least: number, most: number): Steps => step({ op: "publishBatch", sizes, count: between(least, most) });
const consume = (most: number): Steps =>
  between(1, most).map((count): Step[] => [
    { op: "fetchBatch", max: count },
    { op: "ack", count },
  ]);

const call = weighted<Step[]>([5, publish], [4, joined(fetch, ack)], [2, fetch], [1, ack], [1, requeue], [1, drain]);
const writing = weighted<Step[]>([2, publish], [1, joined(fetch, ack)]);
const work = (most: number): Steps => joined(publish, repeated(weighted<Step[]>([8, call], [1, restart]), 1, most));
/** Enough acks to set off a compaction, with messages left that it must keep. The first rounds are short, to shrink well. */
const churn = (acks: number, overlaps = false): Steps => {
  const rounds = [4, 8, 16, ...Array<number>(acks >> 5).fill(32)].map((count) =>
    between(20, 700).map((bytes): Step[] => [
      { op: "fetchBatch", max: count },
      { op: "publishBatch", sizes: [bytes], count: Math.min(2 * count, 32), ...(overlaps && { await: false }) },
      { op: "ack", count },
    ]),
  );
  return joined(batch(5, 8), ...rounds);
};

const unawaited = (steps: Step[]): Step[] => steps.map((one) => (one.op !== "advance" ? unanswered(one) : one));
const later = maybe(step({ op: "advance", operations: between(1, 4) }));
const acks = step({ op: "ack", count: between(1, 12) });
const [fetchMany, ackMany] = [step({ op: "fetchBatch", max: 24 }), step({ op: "ack", count: 24 })];
const client = weighted<Step[]>([5, publish], [3, batch(2, 4)], [2, fetch], [3, acks], [1, requeue]);
const together = (first: Steps, last: Steps): Steps => joined(first.map(unawaited), last);
const overlap = weighted<Step[]>(
  [3, together(repeated(joined(client, later), 1, 4), client)],
  [2, together(repeated(joined(publish, later), 1, 4), publish)],
);
const likeCalls = joined(
  batch(2, 4),
  together(joined(fetch, repeated(joined(later, fetch), 0, 2)), fetch),
  together(repeated(ack, 1, 3), ack),
);
/** Acks that overlap publishes, so that upkeep runs among calls. */
const busy = joined(batch(6, 24), fetchMany, together(repeated(joined(batch(4, 12), later), 1, 3), ackMany));
const stocked = between(0, 20).chain((count) =>
  joined(batch(count, count + 2), step({ op: "fetchBatch", max: count + 1 })),
);

/** Enough bytes to fill segments of up to 1 MiB, some of them in one group, and acks that free them in any order. */
const bulk = weighted<number>([2, 6000], [4, 24_000], [2, 80_000], [1, 300_000]).chain((scale) => {
  const large = step({ op: "publish", size: between(scale >> 1, scale + (scale >> 1)) });
  return joined(repeated(joined(together(repeated(large, 3, 4), large), fetch, fetch, ack), 2, 2), fetchMany, ackMany);
});

const powerLoss = step({ op: "crash", by: "power" });
/** If recovery keeps a torn write, that shows only once more is written after it and read back. */
const afterwards = joined(maybe(joined(fetch, ack)), publish, restart);

const writeFault = weighted<Step[]>(
  [
    4,
    step({
      op: "fault",
      kind: fc.constantFrom("full", "full", "failedWrite"),
      roomBytes: weighted<number>([3, between(0, 14)], [1, between(15, 1500)]),
      seed: weighted<number>([2, 0], [1, between(0, 5)]),
    }),
  ],
  [1, step({ op: "fault", kind: "failedWrite" })],
  [3, step({ op: "fault", kind: fc.constantFrom("shortWrite", "full", "failedWrite"), after: between(0, 3) })],
);
const faulty = (before: Steps, during: Steps): Steps =>
  joined(
    before,
    writeFault,
    during,
    step({ op: "heal" }),
    weighted<Step[]>([2, joined(publish, maybe(call))], [1, []]),
  );
/**
 * The queue must not be reopened between this and a power loss. A new process reads the dropped data from the cache,
 * and has no way to learn that it is not on the disk.
 */
const syncFault = (most: number): Steps =>
  step({ op: "fault", kind: "failedSync", after: between(0, most), seed: between(0, 2) });

const anyBody = step({
  op: "publish",
  size: anySize,
  fill: fc.constantFrom("random", "random", "zeros", "ones", "text"),
});
/** At the sizes where length fields and buffers overflow. */
const edges = step({ op: "publishBatch", sizes: [0, 1, 256, 4096, 65_536, 2 ** 20 + 1] });
const backlog = step({
  op: "publishBatch",
  sizes: [16],
  count: weighted<number>([6, between(11, 40)], [3, 110], [1, 1100]),
});
const anyCall = weighted<Step[]>(
  [8, call],
  [4, anyBody],
  [2, joined(fetch, fetch, requeue)],
  [2, restart],
  [1, consume(12)],
);
const kill = weighted<Step[]>(
  [1, step({ op: "crash" })],
  [3, joined(step({ op: "crash", after: between(0, 5) }), call)],
  [1, step({ op: "crash", again: between(0, 4).map((after) => [{ after }]) })],
);

const killed = step({ op: "crash", by: "kill" });

/** The first publish may be written alone, and the others together. A failure must then reach each of their callers. */
const group = together(repeated(publish, 3, 4), publish);
const faultInGroup = (fault: Record<string, unknown>): Steps =>
  joined(publish, step({ op: "fault", ...fault }), group, step({ op: "heal" }), restart);

/** The likeliest to show a flaw, and the easiest to read, come first. */
const KINDS: readonly Steps[] = [
  joined(publish, powerLoss),
  joined(
    publish,
    publish,
    fetch,
    ack,
    repeated(weighted<Step[]>([8, call], [1, restart]), 0, 4),
    powerLoss,
    afterwards,
  ),
  // The next process reads what a killed one had not synced, and may rely on it until the power is lost.
  joined(publish, killed, drain, publish, powerLoss, afterwards),
  // A close and an open may each compact or delete files.
  joined(publish, publish, fetch, ack, restart, powerLoss),
  joined(repeated(anyCall, 10, 30), backlog, fetch, requeue, fetch, restart),
  joined(
    ...[likeCalls, repeated(overlap, 1, 3), joined(stocked, repeated(overlap, 1, 3)), busy].map((race) =>
      joined(race, restart, drain),
    ),
  ),
  joined(maybe(stocked), repeated(overlap, 1, 2), powerLoss),
  joined(churn(100), restart, repeated(call, 1, 3), powerLoss, maybe(afterwards)),
  // A crash in the recovery from another.
  joined(publish, step({ op: "publish", size: between(600, 1600) }), powerLoss, maybe(publish), powerLoss),
  joined(
    weighted<Step[]>([1, work(3)], [1, churn(0)]),
    weighted<Step[]>([1, powerLoss], [2, killed]),
    repeated(call, 0, 3),
    powerLoss,
  ),
  joined(churn(100, true), powerLoss),
  // The oldest message is acked last, so files that hold the acks of others are freed together with its own.
  joined(
    edges,
    fetchMany,
    step({ op: "ack", nth: 1, count: 5 }),
    step({ op: "publish", size: 300_000 }),
    publish,
    fetchMany,
    ackMany,
    powerLoss,
  ),
  joined(bulk, powerLoss),
  repeated(joined(faulty(joined(publish, repeated(call, 0, 2)), repeated(writing, 1, 2)), restart), 6, 6),
  joined(
    faultInGroup({ kind: "full", roomBytes: between(0, 100) }),
    faultInGroup({ kind: fc.constantFrom("shortWrite", "full", "failedWrite"), after: 1 }),
  ),
  joined(syncFault(6), repeated(group, 4, 4), powerLoss),
  joined(work(3), kill, repeated(call, 0, 2)),
  weighted<Step[]>(
    [1, joined(faulty(work(2), weighted<Step[]>([2, repeated(call, 1, 3)], [1, overlap])), powerLoss)],
    [1, joined(faulty(stocked, joined(acks, acks, publish)), restart)],
  ),
  joined(syncFault(8), repeated(joined(publish, maybe(joined(fetch, ack))), 3, 3), maybe(overlap), powerLoss),
];
/** Costs as much as all the others, so one run in four has it. */
const LONG = joined(churn(1050), publish, powerLoss);

/** One list of steps for each kind of trace. */
export function targetTraces(seed: number, hasTransients: boolean): Step[][] {
  const kinds = seed % 4 === 2 ? [...KINDS, LONG] : KINDS;
  const [traces = []] = fc.sample(fc.noBias(fc.tuple(...kinds)), { seed, numRuns: 1 });
  const isTransient = (one: Step, index: number): boolean => one.op === "publish" && (seed + index) % 3 === 0;
  const mixed = (one: Step, index: number): Step =>
    isTransient(one, index) ? ({ ...one, persistent: false } as Step) : one;
  return hasTransients ? traces.map((steps) => steps.map(mixed)) : traces;
}

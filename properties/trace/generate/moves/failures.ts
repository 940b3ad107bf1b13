// Moves that put a stop or a fault where it can do the most harm.
import fc from "fast-check";
import type { Step, TraceOptions } from "../../schema.js";
import { between, seeds, sometimes, weighted } from "../choices.js";
import { tinyOptions } from "../style.js";
import type { Calls } from "./calls.js";
import {
  ackAlternate,
  cause,
  crash,
  fault,
  fetchAll,
  flush,
  fullDisk,
  joined,
  kill,
  lift,
  pageAll,
  repeated,
  restart,
  run,
  stepOf,
  stored,
  unawaited,
} from "./steps.js";

/** Few entries to a file and to a page give the engine the most to keep track of. */
const cramped = fc.record({ pageEntries: between(1, 4), segmentBytes: between(1024, 1400) });

const misread = stepOf("fault", {
  kind: fc.constantFrom("failedRead", "flippedRead", "tooManyFiles"),
  after: between(0, 3),
  seed: seeds,
});

/** Arms a fault just as a compaction falls due, lets it be tried a few times, and then reads what it was to move. */
const compactUnder = (armed: fc.Arbitrary<Step>): fc.Arbitrary<Step[]> =>
  fc
    .tuple(between(6, 12), sometimes(30, false))
    .chain(([kept, persistent]) =>
      run(
        { op: "drain" },
        { op: "restart", options: { segmentBytes: 1024, memoryLimit: 0 } },
        { op: "publishBatch", sizes: [20, 800], count: 2 * kept, persistent },
        flush,
        fetchAll,
        ackAlternate(kept),
        armed,
        flush,
        flush,
        sometimes(50, flush),
        sometimes(70, { op: "heal" }),
        { op: "requeue", count: kept },
        fetchAll,
      ),
    );

export function failureMoves({ options, message, publish, batchOf, fetch, ack, requeue, isTimed }: Calls) {
  const scattered = { nth: between(0, 12), count: between(1, 6), stride: between(1, 4) };
  /** Takes some messages out of the middle of a backlog, so that an open has to leave them out of the lanes. */
  const makeHoles = fc.oneof(
    stepOf("ack", scattered),
    ...(isTimed ? [stepOf("bury", scattered), stepOf("requeue", { ...scattered, delayMs: fc.constant(10 ** 6) })] : []),
  );
  return {
    /** A stop right after a call of any kind, with a message there for the call to act on. */
    stopAfter: () =>
      run(
        publish,
        sometimes(30, fetch),
        weighted<Step>(
          [3, fc.oneof(publish, ack, requeue)],
          [4, fc.constantFrom<Step>(flush, pageAll, { op: "purge" }, { op: "drain" })],
        ),
        weighted<Step>([1, restart], [2, crash]),
        publish,
      ),
    /** Publishes arrive while earlier ones are being written, and the crash comes as soon as any may be confirmed. */
    crashOnConfirm: () => {
      const advance = stepOf("advance", { operations: between(1, 2) });
      return joined(run(publish), repeated(run(unawaited(publish), advance), 2, 4), run(crash));
    },
    /** Acks all of the newest files while older ones have live messages, then reopens and publishes more. */
    ackNewest: () =>
      fc
        .tuple(between(1, 6), between(2, 10))
        .chain(([spared, acked]) =>
          run(
            { op: "drain" },
            batchOf(fc.constant(spared + acked), between(100, 600)),
            fetchAll,
            { op: "ack", nth: spared, count: acked },
            { op: "restart" },
            publish,
            fetchAll,
            stepOf("ack", { count: weighted([2, spared], [1, between(1, 6)]) }),
            flush,
            fc.constantFrom<Step>(kill, kill, { op: "restart" }),
          ),
        ),
    /** Calls arrive during the upkeep of a backlog of several files, and then a crash keeps what the upkeep wrote. */
    overtakeUpkeep: () => {
      const size = Math.ceil(Math.min(options.segmentBytes ?? 0, 4096) / 2);
      const perFile = Math.max(options.pageEntries ?? 0, 2);
      const files = (least: number, most: number) => between(least * perFile, most * perFile);
      const backlog = (count: fc.Arbitrary<number>) => stepOf("publishBatch", { sizes: fc.constant([size]), count });
      const advance = stepOf("advance", { operations: weighted([3, between(1, 3)], [1, between(4, 12)]) });
      const take = stepOf("fetchBatch", { max: files(1, 5) });
      const cutIn = weighted<Step>([6, backlog(files(1, 2))], [2, take], [2, ack], [1, requeue], [1, { op: "purge" }]);
      return run(
        sometimes(80, { op: "drain" }),
        sometimes(80, lift),
        backlog(files(2, 4)),
        flush,
        backlog(files(3, 6)),
        // With no flush, a slow disk lets the timer start the upkeep.
        sometimes(90, unawaited(fc.constant(flush))),
        advance,
        sometimes(90, unawaited(take)),
        unawaited(cutIn),
        sometimes(40, advance),
        sometimes(60, unawaited(cutIn)),
        weighted<Step>([4, { op: "wait", ms: 0 }], [1, advance]),
        stepOf("crash", cause),
      );
    },
    /** Small damage, repeated, to a backlog that no consumer has reached, so that its index is in use. */
    damageBacklog: () => {
      const place = { file: between(0, 30), at: between(0, 4000), bit: between(0, 7), bytes: between(1, 12) };
      const anywhere = stepOf("damage", { kind: fc.constantFrom("flip", "zero"), ...place });
      // One zeroed field can leave a well-formed record, which only its checksum shows to be wrong.
      const word = anywhere.map(({ op, file, at = 0 }): Step => ({ op, kind: "zero", file, at: 4 * at, bytes: 4 }));
      const harm = weighted([1, anywhere], [2, word]);
      const backlog = stored(between(12, 30), between(100, 400));
      const holes = weighted([1, run()], [1, run(fetchAll, makeHoles, sometimes(50, makeHoles))]);
      return joined(
        run({ op: "drain" }, sometimes(70, stepOf("restart", { options: cramped })), backlog),
        holes,
        run(...Array(4).fill(harm)),
      );
    },
    /** Each of the first reads of a reopened backlog may fail once, whether of a body or of an index. */
    misreadBacklog: () =>
      joined(
        run(stepOf("restart", { options: cramped }), stored(between(12, 30), between(10, 200)), fetchAll, makeHoles),
        run({ op: "restart" }, sometimes(80, flush)),
        repeated(run(misread, stepOf("fetchBatch", { max: between(1, 12) })), 2, 5),
      ),
    faultInCompaction: () =>
      compactUnder(fault("failedWrite", "failedSync", "failedRead", "tooManyFiles", "failedCall", "shortWrite")),
    misreadInCompaction: () => compactUnder(fault("flippedRead")),
    /** Acks with no flush after them, so that only the ack timer writes them. */
    lateAck: () =>
      run(
        fetch,
        ack,
        sometimes(40, { op: "wait", ms: 60 }),
        sometimes(40, ack),
        stepOf("wait", { ms: fc.constantFrom(40, 100, 100) }),
        kill,
      ),
    /** The next process must sync what a kill left in the cache before it relies on it. */
    killThenPower: () =>
      run(
        stepOf("crash", { seed: seeds, by: fc.constant("kill"), after: between(0, 6) }),
        publish,
        sometimes(50, publish),
        stepOf("crash", { seed: seeds }),
      ),
    /** After a failed sync, reads still see data that never reached the disk. */
    failedSyncThenPower: () =>
      run(
        sometimes(70, publish),
        weighted<Step>([1, fault("failedSync")], [2, { op: "fault", kind: "failedSync" }]),
        publish,
        sometimes(50, publish),
        sometimes(50, flush),
        fc.constantFrom<Step>(kill, { op: "restart" }),
        sometimes(70, publish),
        stepOf("crash", { seed: seeds }),
      ),
    /** Power fails within a write of many sectors. Then records of the same size land where the torn ones lay. */
    tearThenOverwrite: () =>
      fc.tuple(between(200, 1500), message.fill, fc.boolean()).chain(([bytes, fill, isLookalike]) => {
        const sized = (count: fc.Arbitrary<number>): fc.Arbitrary<Step> =>
          count.map((count) => ({ op: "publishBatch", sizes: [bytes], count, fill: isLookalike ? "record" : fill }));
        const roomy = (more: TraceOptions): Step => ({ op: "restart", options: { segmentBytes: 16_384, ...more } });
        const sectors = fc.constantFrom("allButFirst", "allButOne", "last", "random");
        return run(
          // With one record to a page, the new records line up with the old however they are grouped.
          weighted<Step>([1, roomy({})], [1, roomy({ pageEntries: 1 })]),
          { op: "publish", size: 20 },
          stepOf("crash", { seed: seeds, after: fc.constant(0), survival: fc.record({ sectors }) }),
          sized(between(2, 8)),
          sometimes(70, sized(between(1, 2))),
          stepOf("crash", cause),
        );
      }),
    /** On a full disk, acks alone must free space. */
    drainWhenFull: () =>
      run(fullDisk, batchOf(between(4, 30)), sometimes(40, restart), { op: "drain" }, flush, publish),
    /** An open must need no space, however the backlog, the gaps among its acks and the options have changed. */
    reopenWhenFull: () =>
      weighted([1, between(4, 60)], [2, between(150, 400)]).chain((count) => {
        const gaps = stepOf("ack", { nth: between(0, 3), count: between(1, count), stride: between(2, 3) });
        const changes = { options: weighted<TraceOptions | undefined>([2, cramped], [1, tinyOptions], [1, undefined]) };
        const stop = weighted<Step>([1, stepOf("restart", changes)], [2, stepOf("crash", { ...cause, ...changes })]);
        const work = [sometimes(60, fetchAll), sometimes(70, gaps), sometimes(30, flush)];
        const backlog = stored(fc.constant(count), weighted([2, between(0, 24)], [1, between(25, 400)]));
        const takeWhatIsFreed = sometimes(60, stored(between(1, 40), between(100, 400)));
        return joined(
          run({ op: "heal" }, stop, backlog, ...work.map((step) => sometimes(40, step)), fullDisk),
          repeated(run(...work.map((step) => sometimes(70, step)), takeWhatIsFreed, stop), 1, 4),
          run({ op: "drain" }, flush, sometimes(70, { op: "heal" }), publish),
        );
      }),
  };
}

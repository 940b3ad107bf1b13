// Moves that reach states which random single steps would seldom reach.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import {
  ALL,
  ackAlternate,
  anySize,
  fetchAll,
  flush,
  headroom,
  joined,
  kill,
  lift,
  nudge,
  pageAll,
  repeated,
  restart,
  run,
  squeezeTo,
  stepOf,
  unawaited,
  wait,
} from "./steps.js";

export function trafficMoves({
  options,
  message,
  publish,
  batchOf,
  fetch,
  selection,
  requeue,
  waitForBatch,
  consume,
  abort,
}: Calls) {
  return {
    /** Publishes in flight together, which must share a sync. */
    window: () => run(...Array(3).fill(unawaited(publish)), publish),
    /** More messages than a page of the default size holds. */
    flood: () => run(batchOf(options.pageEntries ? between(50, 200) : between(2100, 4500), between(0, 24))),
    /** Pages out only part of the queue, so that alphas stay at both ends. */
    fillAllLanes: () =>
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
          pageAll,
          lift,
          publish,
          sometimes(25, nudge),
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
          fetchAll,
          ...[2, 4, 8].map((share) => ackAlternate(Math.floor(count / share))),
          weighted<Step>([3, flush], [1, { op: "wait", ms: 10_000 }], [1, { op: "restart" }]),
        ),
      ),
    /** The least that calls for compaction, for traces that must be short. */
    compactFew: () =>
      between(5, 9).chain((count) => {
        const sizes = [Math.floor(Math.min(options.segmentBytes ?? 0, 16_384) / 3)];
        const ackMost = stepOf("ack", { nth: between(1, 2), count: fc.constant(count - 2) });
        return run({ op: "publishBatch", sizes, count }, fetchAll, ackMost, weighted<Step>([3, flush], [1, restart]));
      }),
    /** Many flushes of acks, so that the journal fills and must be rewritten. */
    churn: () => repeated(run(publish, { op: "fetch" }, { op: "ack", nth: 1 }, flush), 3, 24),
    /** The same bodies are handed out three times. */
    redeliverTwice: () => {
      const again: Step[] = [{ op: "requeue", count: ALL }, fetchAll];
      return run(sometimes(70, lift), batchOf(between(1, 3), anySize), fetchAll, ...again, ...again);
    },
    /** Leaves one small message unacked in each of many segments, which only compaction can give back. */
    pinEverySegment: () =>
      between(8, 14).chain((pairs) =>
        run(
          { op: "drain" },
          { op: "ack", count: ALL },
          stepOf("publishBatch", {
            sizes: fc.constant([10, Math.min(options.segmentBytes ?? 0, 16_384) - 200].map(Math.abs)),
            count: fc.constant(2 * pairs),
            persistent: message.persistent,
          }),
          sometimes(40, pageAll),
          fetchAll,
          ackAlternate(pairs),
          sometimes(25, restart),
          flush,
        ),
      ),
    /** A wait that really waits, since the queue is empty, and then each thing that may end it. */
    waitThen: () =>
      run(
        sometimes(30, publish),
        fetchAll,
        sometimes(70, headroom),
        weighted<Step>([1, consume], [1, waitForBatch], [1, { op: "fetchBatch", max: ALL, waitMs: 1000 }]),
        weighted<Step>([2, publish], [3, batchOf(between(2, 40))], [2, abort], [1, requeue], [1, wait], [1, restart]),
      ),
    /** Several wait at once, and are served or leave one by one. */
    waitInLine: () =>
      joined(
        run(fetchAll),
        repeated(run(fc.oneof(consume, waitForBatch)), 2, 4),
        repeated(run(weighted<Step>([4, publish], [2, requeue], [2, abort], [2, wait], [1, consume])), 2, 6),
      ),
    /** Acks more and more of a backlog of many files, evenly, with a flush at each density. */
    thinEvenly: () =>
      fc.tuple(between(3, 9), between(4, 12), between(20, 50)).chain(([parts, perFile, files]) => {
        const [size, each] = [1000, Math.ceil((perFile * files) / parts)];
        const thin = (left: number): Step[] => [{ op: "ack", nth: 1, stride: left, count: each }, flush];
        return run(
          { op: "drain" },
          { op: "restart", options: { segmentBytes: perFile * size, diskLimit: 2 ** 40, maxMessageBytes: size } },
          stepOf("publishBatch", {
            sizes: fc.constant<number[]>([size]),
            count: fc.constant(parts * each),
            persistent: message.persistent,
          }),
          sometimes(40, pageAll),
          { op: "fetchBatch", max: parts * each },
          ...Array.from({ length: parts - 1 }, (_, at) => thin(parts - at)).flat(),
        );
      }),
    /** A wait longer than one timer can be, which must end neither early nor late. */
    waitForWeeks: () =>
      fc.tuple(between(31, 33), between(-1, 1)).chain(([power, more]) => {
        const waitMs = 2 ** power + more;
        const last = weighted<Step>([2, { op: "wait", ms: 1 }], [1, publish], [1, abort]);
        return run({ op: "drain" }, { op: "fetchBatch", max: 1, waitMs }, { op: "wait", ms: waitMs - 1 }, last);
      }),
    /** Sizes one byte apart, so that one of them fills a segment exactly, whatever the format's overhead. */
    fillSegmentExactly: () =>
      between(0, 3).chain((part) => {
        const { segmentBytes = 0 } = options;
        if (segmentBytes === 0 || segmentBytes > 4096) return run(publish);
        const sizes = Array.from({ length: 20 }, (_, at) => segmentBytes - 20 * part - at);
        return run({ op: "publishBatch", sizes }, weighted<Step>([1, restart], [1, kill], [1, nudge]), { op: "drain" });
      }),
  };
}

// Calls that are made before the disk has answered earlier ones.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, durations, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import {
  ALL,
  cause,
  fault,
  fetchAll,
  flush,
  joined,
  pageAll,
  repeated,
  run,
  stepOf,
  stored,
  unanswered,
} from "./steps.js";

export const GO_AHEAD: Step = { op: "advance", operations: 1000 };
const requeueAll: Step = { op: "requeue", count: ALL };
/** Past the deadline of an ack, past `PROOF_DELAY_MS`, and past the time after which a queue counts as idle. */
export const STALL_MS: readonly number[] = [0, 0, 100, 300, 3000];

/** How many cases `bursts` and `stallPairs` have without delays and burial. With those, this many are sampled. */
const [BURSTS, EPISODES] = [64, 75];

const readingFarAhead = fc.record({
  readAheadBytes: between(20_000, 40_000),
  pageEntries: between(64, 128),
  segmentBytes: fc.constant(2 ** 18),
});
const fetchFew = stepOf("fetchBatch", { max: between(3, 8) });

const inFlight = (steps: Step[]): Step[] => steps.flatMap((step) => [unanswered(step), GO_AHEAD]);

export function stallMoves({ publish, batchOf, fetch, ack, requeue, isTimed }: Calls) {
  const parking = [
    run(fetchAll, { op: "bury" }),
    run({ op: "revive", all: true }, fetch),
    run(fetchAll, stepOf("requeue", { delayMs: durations })),
    run(stepOf("clock", { jumpMs: durations }), fetch),
  ];
  const calls = [
    run(publish),
    run(batchOf(between(2, 8))),
    run(fetchAll),
    run(ack),
    run(fetch, ack),
    run(requeue),
    run(requeueAll, fetchAll),
    run(flush),
    run(pageAll),
    run(publish, pageAll),
    run({ op: "purge" }),
    ...(isTimed ? parking : []),
  ];
  const slow = stepOf("stall", {
    after: weighted<number>([3, 0], [2, between(1, 3)], [1, between(4, 10)]),
    forMs: fc.constantFrom(...STALL_MS),
  });
  const work = weighted<Step>([3, flush], [2, { op: "wait", ms: 100 }], [2, publish], [1, fetchAll], [1, pageAll]);
  const end = weighted<Step>(
    [2, stepOf("crash", cause)],
    [2, flush],
    [1, { op: "wait", ms: 0 }],
    [1, { op: "restart" }],
  );
  return {
    /** Every order of three calls that write, or as many of them as a sweep can take. */
    bursts: () => {
      const kinds: Step[] = [{ op: "publish", size: 40 }, flush, { op: "ack" }, { op: "purge" }];
      if (isTimed) kinds.push({ op: "bury" }, { op: "revive", all: true });
      const orders = kinds.flatMap((first) => kinds.flatMap((second) => kinds.map((third) => [first, second, third])));
      const burst = (order: Step[]): Step[] => [
        { op: "publishBatch", sizes: [40], count: 2 },
        { op: "fetch" },
        flush,
        ...order.map(unanswered),
        { op: "wait", ms: 0 },
      ];
      return fc.shuffledSubarray(orders, { minLength: BURSTS, maxLength: BURSTS }).map((some) => some.flatMap(burst));
    },
    /** Every pair of changes: one that a flush is writing when it stalls, and one that a second flush must then cover. */
    stallPairs: () => {
      const ackOldest: Step[] = [{ op: "ack" }];
      const small: Step = { op: "publish", size: 40 };
      const changes: Step[][] = [
        ackOldest,
        [small],
        [...ackOldest, small],
        [{ op: "requeue" }, { op: "fetch" }],
        [{ op: "purge" }],
      ];
      if (isTimed)
        changes.push(
          [{ op: "bury" }],
          [{ op: "bury" }, { op: "revive", all: true }, fetchAll],
          [{ op: "requeue", delayMs: 1 }],
        );
      const episodes = changes.flatMap((first) =>
        changes.flatMap((second) =>
          [0, 1, 2].map((after): Step[] => [
            { op: "drain" },
            { op: "ack", count: ALL },
            { op: "publishBatch", sizes: [40], count: 4 },
            { op: "fetchBatch", max: 3 },
            flush,
            { op: "stall", after },
            ...[...first, flush].map(unanswered),
            GO_AHEAD,
            ...[...second, flush].map(unanswered),
            GO_AHEAD,
          ]),
        ),
      );
      return fc.shuffledSubarray(episodes, { minLength: EPISODES, maxLength: EPISODES }).map((some) => some.flat());
    },
    /** A write succeeds late, and a fault then strikes the calls that were made while it was held back. */
    faultBehindStall: () => {
      const change = weighted([3, run(publish)], [1, run(batchOf(between(2, 8)))], [2, fc.oneof(...calls)]);
      const shortages = fault("full", "refusedWrite", "tooManyFiles");
      const misfortune = weighted([3, shortages], [1, fault("failedWrite", "failedSync")]);
      const armed = fc.tuple(misfortune, between(1, 2)).map(([step, after]) => ({ ...step, after, times: 1000 }));
      return joined(
        run({ op: "restart" }, publish, sometimes(50, fetch), stepOf("stall", { after: sometimes(25, 1) })),
        joined(change, run(sometimes(30, flush))).map(inFlight),
        run(armed),
        joined(repeated(change, 1, 2), run(sometimes(30, flush))).map(inFlight),
        run({ op: "wait", ms: 0 }, { op: "heal" }, end),
      );
    },
    /** Redelivers from disk while a read ahead is held back, so that the engine may give it up and read again. */
    stallReadAhead: () =>
      joined(
        run(
          { op: "purge" },
          stepOf("restart", { options: readingFarAhead }),
          stored(between(50, 70), between(1500, 2500)),
          pageAll,
          stepOf("squeeze", { bytes: between(2 ** 17, 2 ** 19) }),
          fetchFew,
        ),
        run(stepOf("stall", { after: between(0, 1) })),
        run(fetchFew, requeueAll, fetchFew, fetchFew, fetchFew).map(inFlight),
        run({ op: "wait", ms: 0 }, fetchAll),
      ),
    /**
     * One disk operation is held back. Using few kinds of call makes the same kind likely both before and during the
     * stall.
     */
    stall: () =>
      fc.shuffledSubarray(calls, { minLength: 1, maxLength: 3 }).chain((kinds) => {
        const call = fc.oneof(...kinds);
        return joined(
          run(sometimes(70, publish), sometimes(50, fetch), sometimes(40, flush)),
          repeated(call, 0, 2),
          run(slow),
          run(work).map(inFlight),
          repeated(call, 1, 3).map(inFlight),
          run(end),
        );
      }),
  };
}

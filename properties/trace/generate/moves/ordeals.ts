// Moves that outlast one of the engine's deadlines, or combine two kinds of failure.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import {
  ALL,
  cause,
  fault,
  fetchAll,
  flush,
  joined,
  repeated,
  restart,
  run,
  stepOf,
  stored,
  unawaited,
} from "./steps.js";

const heal: Step = { op: "heal" };
const pause = (least: number, most: number) => stepOf("wait", { ms: between(least, most) });
const fill = (roomBytes: fc.Arbitrary<number>) =>
  stepOf("fault", {
    kind: fc.constant("full"),
    roomBytes,
    refusesWhole: sometimes(30, true),
    quota: sometimes(30, true),
  });
const smallFiles = (least: number, most: number) =>
  stepOf("restart", { options: fc.record({ segmentBytes: between(least, most) }) });

export function ordealMoves({ publish, fetch, ack }: Calls) {
  /**
   * Takes from a backlog and adds to it, so that acks and publishes can share a write, and fully acked files can be
   * reused.
   */
  const turns = (most: number) => {
    const take = run({ op: "fetchBatch", max: 2 }, { op: "ack", count: ALL, await: false });
    const turn = joined(take, run(unawaited(stored(between(1, 2), between(0, 400))), flush));
    return joined(run(stored(between(2, 6), between(0, 400))), repeated(turn, 1, most));
  };
  return {
    steadyTurns: () => turns(12),
    crashAfterTurns: () => {
      const flip = sometimes(60, fc.record({ file: between(0, 30), at: between(0, 2000), bit: between(0, 7) }));
      const again = sometimes(40, fc.tuple(fc.record({ after: between(0, 40) })));
      return joined(turns(3), run(stepOf("crash", { ...cause, flip, again })));
    },
    /** Calls that never leave the queue idle for as long as an ack may wait. */
    steadyAcks: () =>
      fc.constantFrom(8, 20, 45, 90).chain((ms) => {
        const turns = Math.ceil(100 / ms) + 1;
        const turn = run({ op: "ack" }, sometimes(20, fc.oneof(publish, fetch)), { op: "wait", ms });
        return joined(run(stored(fc.constant(turns), between(0, 200)), fetchAll), repeated(turn, turns, turns));
      }),
    poll: () => run(sometimes(40, { op: "drain" }), stepOf("poll", { nth: between(0, 27) })),
    /**
     * A bit flips in what a crash left. The last write is known to be complete from a later write, from idle time, or
     * not at all.
     */
    flipAfterCrash: () => {
      const size = weighted([3, between(0, 600)], [1, between(10, 17).map((power) => 2 ** power + 1)]);
      const at = weighted([2, between(0, 1500)], [1, between(0, 2 ** 18)]);
      const flip = fc.record({ file: between(0, 30), at, bit: between(0, 7) });
      return joined(
        run(sometimes(60, { op: "drain" }), sometimes(60, flush)),
        repeated(run(stored(between(1, 4), size)), 1, 3),
        run(
          sometimes(30, fetch),
          sometimes(30, ack),
          sometimes(60, pause(200, 1500)),
          stepOf("crash", { ...cause, flip }),
        ),
      );
    },
    /**
     * A call that promises durability meets a fault, and a crash follows before a later write can hide a false promise.
     */
    faultThenCrash: () =>
      run(
        heal,
        sometimes(50, restart),
        stored(between(1, 4), between(0, 200)),
        fetch,
        ack,
        fault("refusedWrite", "refusedWrite", "tooManyFiles", "failedWrite", "failedSync", "shortWrite").map(
          (step) => ({ ...step, after: 0 }),
        ),
        weighted<Step>([3, flush], [1, { op: "purge" }], [1, publish]),
        stepOf("crash", cause),
      ),
    /** Acks meet a lack of space or of descriptors. No call follows, so the engine must retry the write by itself. */
    ackThroughShortage: () => {
      const shortage = stepOf("fault", {
        kind: fc.constantFrom("tooManyFiles", "refusedWrite"),
        times: weighted([1, between(1, 3)], [3, 1000]),
      });
      const gaps = stepOf("ack", { count: between(1, 400), stride: between(1, 3) });
      return run(
        heal,
        sometimes(50, smallFiles(1024, 1400)),
        stored(weighted([2, between(2, 12)], [1, between(300, 900)]), between(0, 24)),
        sometimes(70, restart),
        { op: "fetchBatch", max: 1000 },
        sometimes(60, pause(1000, 3000)),
        weighted<Step>([1, fill(fc.constant(0))], [3, shortage]),
        gaps,
        sometimes(50, flush),
        sometimes(80, fc.oneof(pause(1000, 3000), pause(3000, 30_000))),
        heal,
        pause(1100, 2500),
      );
    },
    /** A disk with little room, on which a few old messages keep many files alive. */
    sparseWhenFull: () =>
      fc.tuple(between(2048, 24_000), between(60, 160), between(4, 12)).chain(([segmentBytes, count, stride]) =>
        run(
          heal,
          { op: "drain" },
          { op: "restart", options: { segmentBytes, diskLimit: 2 ** 40 } },
          stored(fc.constant(count), between(segmentBytes >> 4, segmentBytes >> 3)),
          fill(between(0, segmentBytes + 6000)),
          sometimes(30, stored(between(1, 40), between(200, 1000))),
          fetchAll,
          // What is requeued is spared by the ack.
          { op: "requeue", stride, count: Math.floor(count / stride) },
          { op: "ack", count: 1000 },
          flush,
          flush,
          publish,
        ),
      ),
    /** A publish that can never fit, and then some that can. */
    outgrowDisk: () =>
      between(20_000, 60_000).chain((room) =>
        run(
          heal,
          smallFiles(1024, 2048),
          { op: "squeeze", bytes: 2 ** 26 },
          fill(fc.constant(room)),
          stored(between(1, 3), between(0, 200)),
          weighted<Step>([1, { op: "publish", size: 2 * room }], [1, stored(fc.constant(100), fc.constant(room >> 5))]),
          stored(fc.constant(1), between(0, 200)),
          sometimes(50, stepOf("crash", cause)),
        ),
      ),
    /** With the files at `diskLimit`, a message that needs no disk. */
    transientAtLimit: () =>
      run(
        stored(between(20, 40), between(300, 600)),
        { op: "restart", options: { diskLimit: 4096, segmentBytes: 1024, memoryLimit: 2 ** 20 } },
        stepOf("publish", { size: between(0, 2000), persistent: fc.constant(false) }),
        { op: "restart", options: { diskLimit: 2 ** 40 } },
      ),
  };
}

// Moves of one kind of step.
import fc from "fast-check";
import { DAMAGE_KINDS } from "../../../disk/index.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import {
  cause,
  crash,
  crashSoon,
  fault,
  fullDisk,
  headroom,
  kill,
  lift,
  nudge,
  repeated,
  restart,
  run,
  stepOf,
  wait,
} from "./steps.js";

export function plainMoves({
  call,
  publish,
  batchOf,
  fetch,
  batchBounds,
  selection,
  ack,
  requeue,
  waitForBatch,
  consume,
  abort,
}: Calls) {
  return {
    publish: () => run(publish),
    publishBatch: () => run(batchOf(weighted([6, between(2, 8)], [3, between(9, 40)], [1, between(0, 1)]))),
    fetch: () => repeated(run(fetch), 1, 3),
    fetchBatch: () => run(stepOf("fetchBatch", { ...batchBounds, ...call })),
    ack: () => run(ack),
    requeue: () => run(requeue),
    squeeze: () => run(stepOf("squeeze", { bytes: weighted<number>([2, 0], [3, between(1, 6000)]), ...call })),
    nudge: () => run(nudge),
    headroom: () => run(headroom),
    lift: () => run(lift),
    purge: () => run(stepOf("purge", call)),
    flush: () => run(stepOf("flush", call)),
    drain: () => run({ op: "drain" }),
    wait: () => run(wait),
    restart: () => run(restart),
    kill: () => run(kill),
    crash: () => run(crash),
    crashSoon: () => run(crashSoon),
    advance: () => run(stepOf("advance", { operations: between(1, 5) })),
    waitForBatch: () => run(waitForBatch),
    consume: () => run(consume),
    abort: () => run(abort),
    examine: () =>
      run(
        sometimes(40, stepOf("advance", { operations: between(1, 5) })),
        stepOf("examine", { ...cause, ...selection }),
      ),
    openAgain: () => run({ op: "openAgain" }),
    misuse: () => run(sometimes(50, fetch), stepOf("misuse", { nth: between(0, 99) })),
    fault: () =>
      run(fault("failedWrite", "failedSync", "failedSync", "failedRead", "refusedWrite", "tooManyFiles", "failedCall")),
    shortIo: () => run(fault("shortRead", "shortWrite")),
    flippedRead: () => run(fault("flippedRead")),
    fullDisk: () => run(fullDisk),
    heal: () => run({ op: "heal" }),
    damage: () => {
      const at = weighted([1, between(0, 64)], [3, between(0, 4000)]);
      const place = { file: between(0, 30), at, bit: between(0, 7), bytes: sometimes(70, between(1, 600)) };
      return run(
        sometimes(50, batchOf(between(2, 12))),
        stepOf("damage", { kind: fc.constantFrom(...DAMAGE_KINDS, "flip", "flip"), ...place }),
      );
    },
  };
}

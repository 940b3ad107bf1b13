// Moves that invalidate something the engine may have cached or read ahead.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import { ALL, fetchAll, flush, headroom, joined, lift, pageAll, repeated, run, squeezeTo, stepOf } from "./steps.js";

export function shortcutMoves({ batchOf, fetch, publish, requeue }: Calls) {
  const readingAhead = fc.record({ readAheadBytes: between(4000, 12_000), pageEntries: between(1, 2) });
  const upset = weighted<Step>([8, squeezeTo(between(75, 95))], [1, { op: "purge" }], [1, requeue], [1, publish]);
  return {
    /** Pages out or purges while what comes next has been read ahead, and older messages are still in RAM. */
    squeezeUnderReadAhead: () =>
      joined(
        run(
          { op: "purge" },
          stepOf("restart", { options: readingAhead }),
          // The engine may read ahead only after a batch has saved it some reads.
          batchOf(between(20, 40), between(1, 24)),
          pageAll,
          lift,
          fetchAll,
          { op: "ack", count: ALL },
          batchOf(between(120, 200), between(1, 24)),
          squeezeTo(between(70, 90)),
        ),
        repeated(run(headroom, fetch, sometimes(50, flush), upset), 2, 4),
        run(fetchAll),
      ),
    /** Holds deliveries while enough else goes through the queue for its memory to be used again. */
    holdWhileMemoryIsReused: () =>
      joined(
        run(fetchAll, stepOf("squeeze", { bytes: between(2 ** 17, 2 ** 21) })),
        repeated(run(batchOf(between(5, 10), between(1000, 4000)), fetchAll), 3, 5),
        run({ op: "requeue", count: ALL }, fetchAll),
      ),
  };
}

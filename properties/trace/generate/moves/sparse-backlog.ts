// A move that leaves sparse files under the lanes, by opening on a disk that is too full to compact them.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import { GO_AHEAD } from "./stalls.js";
import {
  ALL,
  cause,
  crashSoon,
  fault,
  fetchAll,
  flush,
  joined,
  pageAll,
  repeated,
  run,
  stepOf,
  unanswered,
} from "./steps.js";

const FILES = 14;
const RECORD_OVERHEAD_BYTES = 36;
const heal: Step = { op: "heal" };
const browse: Step = { op: "browse" };
const fill = (roomBytes: fc.Arbitrary<number>) => stepOf("fault", { kind: fc.constant("full"), roomBytes });

/** The sizes of one file's messages. The first is too large to fit at the end of the file before. */
const fileSizes = fc
  .constantFrom(600, 1500, 8000)
  .chain((most) =>
    fc.tuple(
      between(900, 900 + most),
      fc.array(weighted([1, 0], [2, between(10, 100)], [5, between(100, most)]), { minLength: 4, maxLength: 12 }),
    ),
  )
  .map((sizes) => sizes.flat());
const pageEntries = weighted([2, between(1, 8)], [3, between(9, 30)], [1, 1024]);

export function sparseBacklogMoves({ publish, fetch, ack, requeue, isTimed }: Calls) {
  const fetchFew = stepOf("fetchBatch", { max: between(1, 12) });
  const call = fc.oneof(publish, fetch, fetchFew, ack, requeue, fc.constantFrom(pageAll, browse));
  const stall = stepOf("stall", { after: between(0, 40) });
  const overtaken = joined(run(stall, flush), repeated(run(weighted([8, call], [1, { op: "purge" }])), 1, 3)).map(
    (steps) => steps.flatMap((step) => (step.op === "stall" ? step : [unanswered(step), GO_AHEAD])),
  );
  // A move is open to harm for only an operation or two, so this changes delta at each one.
  const grows: Step[] = [
    { op: "advance", operations: 1 },
    { op: "publish", size: 20, await: false },
  ];
  const crowded = joined(
    run(pageAll, unanswered(flush), stepOf("advance", { operations: between(5, 20) })),
    repeated(run(...grows), 15, 25),
  );
  const misfortune = fault("failedRead", "flippedRead", "failedWrite", "failedSync", "tooManyFiles");
  /** The flush that has room to compact. With little room, it must work in pieces. */
  const relief = (segmentBytes: number) =>
    weighted(
      [1, run(flush)],
      [2, overtaken],
      [3, crowded],
      [3, run(fill(between(0, segmentBytes)), flush, call, flush, heal)],
      [2, run(misfortune, flush, heal)],
      [1, run(crashSoon, flush)],
    );
  return {
    sparseBacklog: () =>
      fc.tuple(fileSizes, pageEntries).chain(([sizes, pageEntries]) => {
        const [perFile, count] = [sizes.length, FILES * sizes.length];
        const segmentBytes = sizes.reduce((sum, size) => sum + size + RECORD_OVERHEAD_BYTES, 0);
        const some = { nth: between(0, count >> 1), count: between(2, 2 * perFile), stride: between(1, 3) };
        return joined(
          run(
            { op: "restart", options: { segmentBytes, pageEntries, diskLimit: 2 ** 40 } },
            { op: "publishBatch", sizes, count },
            // Padding and index files go first, or the room that they free would be enough to compact.
            { op: "restart" },
            fetchAll,
            flush,
            fill(fc.constant(0)),
            // The ack spares what is requeued or buried. With its last message live, a file cannot just be cut short.
            { op: "requeue", nth: perFile - 1, stride: perFile, count: FILES },
            stepOf("requeue", some),
            // Holes in the blocks of the newer half, which stay in delta.
            sometimes(
              70,
              stepOf("requeue", { ...some, nth: between(count >> 1, count - 2 * FILES), stride: between(2, 3) }),
            ),
            sometimes(isTimed ? 50 : 0, stepOf("bury", { ...some, count: between(1, 4), stride: between(1, 9) })),
            { op: "ack", count: ALL },
            flush,
            weighted<Step>([3, { op: "restart" }], [1, stepOf("crash", cause)]),
          ),
          repeated(run(call), 0, 3),
          run(heal),
          repeated(run(call), 0, 4),
          relief(segmentBytes),
          run(flush, sometimes(30, browse), sometimes(30, stepOf("crash", cause)), fetchFew, flush, fetchAll),
        );
      }),
  };
}

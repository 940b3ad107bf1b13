// Moves that take a body of each magnitude the same way, since the engine treats several ranges of size differently.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import { ALL, fetchAll, flush, joined, lift, pageAll, run, stepOf } from "./steps.js";

/** Often the power itself, where a range of sizes is likely to begin or end. */
const magnitude = (power: number): fc.Arbitrary<number> =>
  weighted([1, fc.constant(2 ** power)], [2, between(2 ** power, 2 ** (power + 1))]);

/** A size from each power of two to the next, up to `2 ** powers`, in any order. */
const magnitudes = (powers: number): fc.Arbitrary<number[]> =>
  fc
    .tuple(...Array.from({ length: powers }, (_, power) => magnitude(power)))
    .chain((sizes) => fc.shuffledSubarray(sizes, { minLength: powers }));

const POWERS = 18;
const SHARING_POWERS = [7, 8, 9, 10, 11, 12];
const ackAll: Step = { op: "ack", count: ALL };
const emptyOut = run({ op: "drain" }, ackAll);

export function magnitudeMoves({ message: { persistent } }: Calls) {
  const perhapsToDisk = weighted([1, run()], [2, run(pageAll, lift)], [1, run({ op: "restart" })]);
  return {
    /** Each body is handed out several times in a row, while others wait behind it. */
    redeliverEachSize: () => {
      const again: Step[] = [{ op: "fetch" }, { op: "requeue", newest: true }, { op: "fetch" }];
      return joined(
        emptyOut,
        run(stepOf("publishBatch", { sizes: magnitudes(POWERS), persistent })),
        perhapsToDisk,
        run(fetchAll, { op: "requeue", count: ALL }),
        perhapsToDisk,
        run(...Array<Step[]>(POWERS).fill(again).flat(), ackAll),
      );
    },
    /** Batches that are long enough for their bodies to share memory: of all sizes, then of each with a tiny one. */
    mixSizes: () => {
      const share = (sizes: fc.Arbitrary<number[]>) =>
        joined(
          run(stepOf("publishBatch", { sizes, count: between(100, 200), persistent })),
          perhapsToDisk,
          run(fetchAll, ackAll),
        );
      const pairs = SHARING_POWERS.map((power) => fc.tuple(magnitude(power), between(0, 100)));
      return joined(...[magnitudes(13), ...pairs].map(share));
    },
    /** The queue is drained and left alone after each body. */
    restAfterEachSize: () =>
      fc.tuple(magnitudes(POWERS), sometimes(30, flush)).chain(([sizes, flushed]) => {
        const visit = (size: number) =>
          run({ op: "publish", size }, { op: "fetch" }, ackAll, fc.constant(flushed), { op: "wait", ms: 3000 });
        return joined(emptyOut, ...sizes.map(visit));
      }),
  };
}

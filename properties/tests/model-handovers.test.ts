// Coverage and the viewer rest on the hand-overs that the model reports, so those must be the moves that it made.
import fc from "fast-check";
import { expect, test } from "vitest";
import * as model from "../../model/index.js";

const NO_QUOTA = { held: 0, alphas: 0, rolled: 0 };
const firstIds = (messages, count) => messages.slice(0, count).map(({ id }) => id);
const publish = (queue, count, firstId) =>
  model.publish(
    queue,
    Array.from({ length: count }, (_, at) => ({ id: firstId + at, persistent: true, empty: false })),
  );

/** One way of paging at a time, so that no message moves twice in a step. */
const OPERATIONS = {
  publish,
  fetch: model.fetch,
  requeue: (queue, count) => model.requeue(queue, firstIds(queue.unacked, count % 2)),
  held: (queue, held) => model.page(queue, { ...NO_QUOTA, held }),
  alphas: (queue, alphas) => model.page(queue, { ...NO_QUOTA, alphas }),
  rolled: (queue, rolled) => model.page(queue, { ...NO_QUOTA, rolled }),
  recovery: (queue) => model.restart(queue),
};

function placesIn(queue) {
  const lanes = [...model.LANES.map((lane) => [lane, queue[lane]]), ["consumer", queue.unacked]];
  return new Map(lanes.flatMap(([place, messages]) => messages.map(({ id }) => [id, place])));
}

function movesBetween(before, after, operation) {
  const origins = operation === "recovery" ? new Map() : placesIn(before);
  const moves = [...placesIn(after)]
    .filter(([id, place]) => origins.get(id) !== place)
    .map(([id, place]) => `${origins.get(id) ?? operation} → ${place}`);
  const isHeldPaged = operation === "held" && model.heldInRam(after).length < model.heldInRam(before).length;
  return [...new Set(moves), ...(isHeldPaged ? ["held → disk"] : [])];
}

test("each step reports the hand-overs that moved a message, and no others", () => {
  const seen = new Set();
  const names = [...Object.keys(OPERATIONS), "publish", "fetch", "fetch", "alphas"];
  const steps = fc.array(fc.tuple(fc.constantFrom(...names), fc.nat(3)), { minLength: 30 });
  const property = fc.property(steps, (operations) => {
    let queue = model.emptyQueue(2);
    for (const [at, [operation, count]] of operations.entries()) {
      const { next, handovers } = OPERATIONS[operation](queue, count, 3 * at);
      expect(handovers.toSorted()).toEqual(movesBetween(queue, next, operation).sort());
      for (const handover of handovers) seen.add(handover);
      queue = next;
    }
  });
  fc.assert(property, { seed: 1, numRuns: 30 });
  expect([...seen].sort()).toEqual(model.HANDOVERS.toSorted());
});

test.each([
  [{ q1: 1 }, "q1 holds messages only while q3 does"],
  [{ q3: 1, q2: 1 }, "q2 holds messages only while delta does"],
  [{ delta: 1 }, "delta holds messages only while q3 does"],
  [{ q3: 1, delta: 1, q2: 1, q1: 1 }, undefined],
])("the lanes %j break the rule: %s", (sizes, rule) => {
  expect(model.brokenStructure({ ...model.laneSizes(model.emptyQueue(1)), ...sizes })).toBe(rule);
});

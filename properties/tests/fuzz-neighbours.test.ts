// Several queues in one process, at the default options on the real disk. A trace has only one.
import { readdirSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { bodyOf } from "../drivers/engine/bodies.js";
import { temporaryDirectory } from "./support/queues.js";
import { playClock } from "./support/real-clock.js";

const QUEUES = 3;
const powerOfTwo = (least, most) =>
  fc.integer({ min: 4 * least, max: 4 * most }).map((at) => Math.round(2 ** (at / 4)));
const turn = fc.record({
  totalBytes: fc.oneof(powerOfTwo(4, 18), powerOfTwo(18, 22.5)),
  bodyBytes: powerOfTwo(8, 20),
  takenPercent: fc.constantFrom(0, 0, 50, 100),
  isBatch: fc.boolean(),
});

function expectBodies(deliveries, bodies) {
  expect(deliveries.length).toBe(bodies.length);
  expect(deliveries.findIndex(({ body }, at) => !body.equals(bodies[at]))).toBe(-1);
}

/** The queues take the same turns, with bodies of their own. They wait for each other at `meet`, so that they write at once. */
async function play(turns, seed, meet) {
  const directory = await temporaryDirectory();
  const queue = await openQueue(directory);
  const owed = [];
  let serial = 0;
  for (const { totalBytes, bodyBytes, takenPercent, isBatch } of turns) {
    const size = Math.min(totalBytes, bodyBytes);
    const bodies = Array.from({ length: Math.min(totalBytes / size, 2000) }, () => bodyOf(seed, serial++, size));
    const taken = owed.splice(0, (owed.length * takenPercent) / 100);
    const deliveries = taken.length > 0 ? await queue.fetchBatch(taken.length) : [];
    queue.ack(deliveries.map(({ id }) => id));
    await meet();
    const calls = isBatch ? [queue.publishBatch(bodies)] : bodies.map((body) => queue.publish(body));
    await Promise.all([...calls, queue.flush()]);
    expectBodies(deliveries, taken);
    owed.push(...bodies);
  }
  await queue.close();
  await using reopened = await openQueue(directory);
  expectBodies(await reopened.fetchBatch(Infinity), owed);
}

function playTogether(turns, queues) {
  const waiting = [];
  const meet = () =>
    new Promise((resolve) => {
      if (waiting.push(resolve) === queues) for (const go of waiting.splice(0)) go();
    });
  return Promise.all(Array.from({ length: queues }, (_, seed) => play(turns, seed, meet)));
}

test.each([
  ["quick", 0],
  ["slow", 5],
])("queues that share a process and a %s disk each keep their own messages", async (_, stepMs) => {
  playClock().stepMs = stepMs;
  const [turns] = fc.sample(fc.array(turn, { minLength: 30, maxLength: 30 }), {
    seed: stepMs,
    numRuns: 1,
    unbiased: true,
  });
  const descriptors = () => readdirSync("/dev/fd").length;
  await playTogether(turns.slice(0, 1), 1);
  const before = descriptors();
  await playTogether(turns, QUEUES);
  expect(descriptors()).toBeLessThanOrEqual(before);
});

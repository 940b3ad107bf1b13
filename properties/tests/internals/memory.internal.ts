// What a message costs in RAM, and how closely paging fits the limit, at sizes that the generated traces do not reach.
import { describe, expect, test } from "vitest";
import { COSTS } from "../../../impl/index.js";
import { bodies, idsOf, KIB, MIB } from "../support/economy.js";
import { simulatedQueue } from "../support/queues.js";

describe.each([true, false])("with persistent: %s", (persistent) => {
  const publish = (queue, count, size) => queue.publishBatch(bodies(count, size), { persistent });

  test.each(["q4", "q1"])("neighbours in %s share an index entry, even if paged out one by one", async (lane) => {
    const { queue } = await simulatedQueue();
    await publish(queue, 1, 20);
    await queue.setMemoryLimit(lane === "q1" ? 0 : MIB);
    await queue.setMemoryLimit(MIB);
    await publish(queue, 2000, 20);
    expect(queue.stats().memoryBytes).toBeLessThan(2000 * 30);
    // Each squeeze that writes bodies ends a block, and a run lies in one block.
    const stride = persistent ? 400 : 10_000;
    for (let limit = 48_000; limit > 0; limit -= stride) await queue.setMemoryLimit(limit);
    await queue.setMemoryLimit(0);
    expect(queue.stats().memoryBytes).toBeLessThan(8 * KIB);
  });

  test.each(["q4", "q1"])("a small squeeze takes only a few bodies from %s", async (lane) => {
    const { queue } = await simulatedQueue();
    await publish(queue, 1, 100);
    await queue.setMemoryLimit(lane === "q1" ? 0 : MIB);
    await queue.setMemoryLimit(MIB);
    await publish(queue, 1000, 100);
    for (const cut of [1500, 1000, 3000, 20_000, 700]) {
      const limit = queue.stats().memoryBytes - cut;
      await queue.setMemoryLimit(limit);
      const { memoryBytes, lanes } = queue.stats();
      expect(memoryBytes).toBeLessThanOrEqual(limit);
      expect(memoryBytes).toBeGreaterThan(limit - 700);
      expect(lanes[lane]).toBeGreaterThan(600);
    }
  });

  test("a growing index rolls into delta, and leaves most of the limit to bodies", async () => {
    const memoryLimit = 128 * KIB;
    const { queue } = await simulatedQueue({ memoryLimit, pageEntries: 2 });
    for (let round = 0; round < 20; round++) await publish(queue, 100, 1000);
    const { states, memoryBytes } = queue.stats();
    expect(states.alpha * 1000).toBeGreaterThan(0.75 * memoryLimit);
    expect(states.delta).toBeGreaterThan(1000);
    expect(memoryBytes).toBeLessThanOrEqual(memoryLimit);
  });

  test("unacked bodies leave RAM only as far as they must, and their entries and files are counted", async () => {
    const { queue } = await simulatedQueue();
    await publish(queue, 100, 1000);
    await queue.fetchBatch(100);
    await queue.setMemoryLimit(queue.stats().memoryBytes - 10_000);
    expect(queue.stats().heldInRam).toBeGreaterThan(85);
    await queue.setMemoryLimit(0);
    const { memoryBytes, files } = queue.stats();
    expect(memoryBytes).toBe(100 * COSTS.heldBytes + files * COSTS.fileBytes);
  });
});

test("gaps among recovered messages are counted until the head has passed them", async () => {
  const { queue, open } = await simulatedQueue();
  await queue.publishBatch(bodies(400, 1));
  queue.ack(idsOf(await queue.fetchBatch(400)).filter((id) => id % 2 === 1));
  await queue.close();
  const reopened = await open();
  await reopened.fetchBatch(199);
  const beside = ({ memoryBytes, unacked }) => memoryBytes - unacked * COSTS.heldBytes;
  await reopened.setMemoryLimit(0);
  await reopened.flush();
  const before = beside(reopened.stats());
  await reopened.fetch();
  await reopened.flush();
  expect(before - beside(reopened.stats())).toBeGreaterThanOrEqual(200 * COSTS.gapBytes);
});

test.each([20, 2000, 4000])("a delivered body of %i bytes pins little more than itself", async (size) => {
  const { queue } = await simulatedQueue({ memoryLimit: 0 });
  await queue.publishBatch([Buffer.alloc(4000), ...bodies(400, size)]);
  await queue.setMemoryLimit(64 * MIB);
  const pinned = (await queue.fetchBatch(500)).map(({ body }) => body.buffer.byteLength);
  expect(Math.max(...pinned.slice(1))).toBeLessThanOrEqual(Math.max(16 * KIB, 32 * size));
});

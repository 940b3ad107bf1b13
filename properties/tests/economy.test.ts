// What the engine's fast paths are for, counted at the disk. The bounds are loose, so that tuning does not trip them.
import { describe, expect, test } from "vitest";
import { bodies, bytesOf, idsOf, KIB, MIB, operationsOf } from "./support/economy.js";
import { simulatedQueue, texts } from "./support/queues.js";

/** A queue whose messages are all on disk, in q3, under a limit that leaves room to read ahead. */
async function pagedOut(count, size, options, publishOptions) {
  const opened = await simulatedQueue(options);
  const { queue } = opened;
  await queue.publishBatch(bodies(count, size), publishOptions);
  await queue.setMemoryLimit(0);
  await queue.setMemoryLimit(64 * MIB);
  await queue.flush();
  return opened;
}

describe.each([true, false])("read-ahead, with persistent: %s", (persistent) => {
  const readAheadBytes = 128 * KIB;
  test.each([1, 1000])("drains in few reads, %i at a time", async (max) => {
    const { queue, machine } = await pagedOut(500, 1000, { readAheadBytes }, { persistent });
    const atRest = queue.stats().memoryBytes;
    const { reads } = await operationsOf(machine, async () => {
      while (queue.stats().ready > 0) {
        queue.ack(idsOf(await queue.fetchBatch(max)));
        expect(queue.stats().memoryBytes).toBeLessThanOrEqual(atRest + readAheadBytes);
      }
    });
    expect(reads.length).toBeLessThan(100);
    expect(bytesOf(reads)).toBeLessThan(1.5 * 500 * 1000);
    expect(Math.max(...reads.map(({ bytes }) => bytes))).toBeLessThanOrEqual(readAheadBytes);
  });
});

test.each(["close", "kill"])("an open after a %s reads little of a long backlog, and keeps doing so", async (stop) => {
  const { machine, open, ...first } = await simulatedQueue({ segmentBytes: 32 * KIB, pageEntries: 16 });
  let { queue } = first;
  for (let round = 1; round <= 3; round++) {
    await queue.publishBatch(bodies(600, 1000));
    queue.ack(idsOf(await queue.fetchBatch(50)));
    await queue.flush();
    if (stop === "close") await queue.close();
    machine.crash({ by: "kill", seed: 0 });
    const { reads, writes, result } = await operationsOf(machine, open);
    queue = result;
    expect(queue.stats().ready).toBe(550 * round);
    expect(bytesOf(reads)).toBeLessThan(400 * KIB);
    expect(bytesOf(writes)).toBeLessThan(200 * KIB);
  }
});

test("a flush writes the new acks and no more, however many gaps there are", async () => {
  const { queue, machine } = await simulatedQueue();
  await queue.publishBatch(bodies(10_000, 1));
  const ids = idsOf(await queue.fetchBatch(10_000));
  queue.ack(ids.filter((id) => id % 2 === 1));
  await queue.flush();
  queue.ack(ids[0]);
  const { writes } = await operationsOf(machine, () => queue.flush());
  // The write may go on to the end of its page.
  expect(bytesOf(writes)).toBeLessThan(5000);
  expect((await operationsOf(machine, () => queue.flush())).writes).toEqual([]);
  expect((await operationsOf(machine, () => queue.publishBatch([]))).writes).toEqual([]);
});

test.each([20, 2000, 4000])("a delivered body of %i bytes pins little more than itself", async (size) => {
  const { queue } = await simulatedQueue({ memoryLimit: 0 });
  await queue.publishBatch([Buffer.alloc(4000), ...bodies(400, size)]);
  await queue.setMemoryLimit(64 * MIB);
  const pinned = (await queue.fetchBatch(500)).map(({ body }) => body.buffer.byteLength);
  expect(Math.max(...pinned.slice(1))).toBeLessThanOrEqual(Math.max(16 * KIB, 32 * size));
});

test.each([0, 64 * MIB])("so do bodies of mixed sizes, published under a limit of %i", async (limit) => {
  const { queue } = await simulatedQueue({ memoryLimit: limit });
  const sizes = [2000, 1100, 20, 600, 100, 4000, 300, 70_000];
  await queue.publishBatch(sizes.flatMap((size) => bodies(15, size)).concat(sizes.map((size) => Buffer.alloc(size))));
  await queue.setMemoryLimit(64 * MIB);
  const delivered = await queue.fetchBatch(500);
  expect(delivered).toHaveLength(16 * sizes.length);
  for (const { body } of delivered)
    expect(body.buffer.byteLength).toBeLessThanOrEqual(Math.max(8 * KIB, 32 * body.length));
});

test("a backlog drains with no limit on memory or read-ahead", async () => {
  const { queue, open } = await simulatedQueue({ memoryLimit: Infinity, readAheadBytes: Infinity, pageEntries: 2 });
  const bodies = [..."abcdefg"];
  await queue.publishBatch(bodies);
  await queue.close();
  const reopened = await open();
  const deliveries = [];
  for (const _ of bodies) deliveries.push(await reopened.fetch());
  expect(texts(deliveries)).toEqual(bodies);
  expect(reopened.stats().memoryBytes).toBeLessThan(MIB);
});

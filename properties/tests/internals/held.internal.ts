// What unacked messages keep in RAM beyond what `memoryBytes` counts, and that it is let go.
import { describe, expect, test } from "vitest";
import { Chunk } from "../../../impl/files/chunks.js";
import { Lane } from "../../../impl/store/blocks/run-list.js";
import { bodies, idsOf, KIB, MIB, TRANSIENT } from "../support/economy.js";
import { dissectedQueue } from "../support/parts.js";

describe("bodies stay in their chunks", () => {
  const memoryLimit = 4 * MIB;

  test("up to an eighth of the limit, counted once for each chunk", async () => {
    const { queue, parts } = await dissectedQueue({ memoryLimit });
    await queue.publishBatch(bodies(1000, 1000), TRANSIENT);
    await queue.fetchBatch(10);
    expect(parts.held.borrowedBytes).toBe(parts.pool.chunkBytes);
    await queue.fetchBatch(400);
    expect(parts.held.borrowedBytes).toBeGreaterThan(400 * 1000);
    await queue.fetchBatch(200);
    expect(parts.held.borrowedBytes).toBe(0);
  });

  test("until a flush, which makes small ones strings, skips the acked, and gives spare chunks back", async () => {
    const { queue, parts } = await dissectedQueue({ memoryLimit });
    const sent = [KIB, 5, KIB + 1].map((size) => Buffer.alloc(size, 200));
    await queue.publishBatch([...sent, ...bodies(100, 4 * KIB)], TRANSIENT);
    await queue.fetchBatch(3);
    queue.ack(1);
    await queue.purge();
    expect([parts.held.find(0).body instanceof Chunk, parts.pool.hasSurplus]).toEqual([true, true]);
    await queue.flush();
    expect([0, 2].map((id) => typeof parts.held.find(id).body)).toEqual(["string", "object"]);
    expect([parts.held.borrowedBytes, parts.pool.hasSurplus]).toEqual([0, false]);
    await queue.requeue([0, 2]);
    expect((await queue.fetchBatch(2)).map(({ body }) => body)).toEqual([sent[0], sent[2]]);
  });
});

test("acked messages are swept out in bulk, before they are a third of a list", async () => {
  const { queue, parts } = await dissectedQueue();
  await queue.publishBatch(bodies(300, 1), TRANSIENT);
  const sweeps = { byId: 0, withBodies: 0 };
  for (const id of idsOf(await queue.fetchBatch(300)).slice(1)) {
    const before = { ...parts.held };
    queue.ack(id);
    expect(parts.held.find(id)).toBeUndefined();
    for (const list of Object.keys(sweeps)) {
      expect(parts.held[list].length).toBeLessThanOrEqual(1.5 * parts.held.count);
      if (parts.held[list] !== before[list]) sweeps[list]++;
    }
  }
  expect(Math.max(...Object.values(sweeps))).toBeLessThan(20);
});

test("a lane that empties gives its slots back", () => {
  const lane = new Lane();
  for (let id = 0; id < 1000; id++) lane.push({ id, count: 1 });
  while (lane.runs > 0) lane.shift();
  expect(lane.slots).toHaveLength(16);
});

test("small alphas are delivered in one piece of memory, no larger than their records", async () => {
  const { queue } = await dissectedQueue();
  await queue.publishBatch(bodies(60, 100));
  await queue.fetchBatch(10);
  const batch = await queue.fetchBatch(50);
  expect([...new Set(batch.map(({ body }) => body.buffer))].map(({ byteLength }) => byteLength)).toEqual([50 * 104]);
  structuredClone(batch[0].body, { transfer: [batch[0].body.buffer] });
  expect(batch[1].body).toHaveLength(100);
});

test.each(["q1", "q4", "held"])(
  "bodies from %s count as pending and as disk while their block is open",
  async (lane) => {
    const { queue, parts } = await dissectedQueue();
    if (lane === "q1") {
      await queue.publish("", TRANSIENT);
      await queue.setMemoryLimit(0);
      await queue.setMemoryLimit(MIB);
    }
    await queue.publish(Buffer.alloc(100), TRANSIENT);
    if (lane === "held") await queue.fetch();
    const before = queue.stats();
    parts.setMemoryLimit(0);
    expect(queue.stats()).toMatchObject({ pendingBytes: 136, diskBytes: before.diskBytes + 136 });
  },
);

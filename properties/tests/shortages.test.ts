// What the queue still does while the disk is short of space or fails a read.
import { expect, test } from "vitest";
import { bodies, idsOf, KIB } from "./support/economy.js";
import { failure, simulatedQueue, texts } from "./support/queues.js";

test("an index that finds no room fails no consumer", async () => {
  const heard = [];
  const { queue, machine } = await simulatedQueue({ pageEntries: 1, onError: (error) => heard.push(error) });
  await queue.publishBatch(bodies(50, 10));
  await queue.flush();
  machine.arm({ kind: "full" });
  await queue.setMemoryLimit(0);
  await queue.flush();
  expect([(await queue.fetchBatch(99)).length, heard]).toEqual([50, []]);
});

test("a drained queue may use nearly all of diskLimit, and no more", async () => {
  const { queue } = await simulatedQueue({ segmentBytes: 4 * KIB, diskLimit: 16 * KIB });
  await expect(queue.publish(Buffer.alloc(16 * KIB))).rejects.toEqual(failure("FULL", "diskLimit"));
  await queue.publish(Buffer.alloc(13 * KIB));
});

test("a read that fails after a batch has begun ends the batch, and loses nothing", async () => {
  const { queue, machine } = await simulatedQueue({ memoryLimit: 0 });
  for (const body of ["a", "b", "c"]) await queue.publish(body);
  machine.arm({ kind: "failedRead", after: 1 });
  expect(texts(await queue.fetchBatch(9))).toEqual(["a"]);
  expect(texts(await queue.fetchBatch(9))).toEqual(["b", "c"]);
});

test("maxBytes holds for a message whose size the index does not give", async () => {
  const { queue, open } = await simulatedQueue();
  await queue.publishBatch(["aaaa", "acked", "bbbb", "acked", "cccc"]);
  queue.ack(idsOf(await queue.fetchBatch(9)).filter((id) => id % 2 === 1));
  await queue.close();
  expect(texts(await (await open()).fetchBatch(9, { maxBytes: 11 }))).toEqual(["aaaa", "bbbb"]);
});

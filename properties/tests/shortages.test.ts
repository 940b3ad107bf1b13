// What the queue still does while the disk is short of space or fails a read.
import { expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { bodies, KIB, MIB } from "./support/economy.js";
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

test.each([false, true])(
  "a queue made on an almost full disk works (whole writes refused: %s)",
  async (refusesWhole) => {
    const machine = new SimulatedMachine();
    machine.arm({ kind: "full", roomBytes: 100_000, refusesWhole });
    const open = () => openQueue("/queue", { disk: machine.spawn() });
    const queue = await open();
    await queue.publish("a");
    await queue.close();
    expect(texts(await (await open()).fetchBatch(2))).toEqual(["a"]);
  },
);

test("the journal does not grow in vain into the room that a drain freed", async () => {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 1024 });
  await queue.publishBatch(Array(8).fill(Buffer.alloc(900)));
  machine.arm({ kind: "full" });
  queue.ack((await queue.fetchBatch(8)).map(({ id }) => id));
  await queue.close();
  const reopened = await openQueue("/data/queue", { disk: machine.spawn() });
  await expect(reopened.publish(Buffer.alloc(4000))).resolves.toBe(8);
});

test("room laid ahead of a small publish stays within diskLimit", async () => {
  const diskLimit = MIB / 4;
  const { queue } = await simulatedQueue({ segmentBytes: diskLimit / 4, diskLimit });
  await queue.publish(Buffer.alloc(diskLimit / 2));
  await queue.publish(Buffer.alloc(diskLimit - queue.stats().diskBytes - 4096));
  await queue.publish("a");
  expect(queue.stats().diskBytes).toBeLessThanOrEqual(diskLimit);
});

import { setImmediate as nextTurn } from "node:timers/promises";
import { expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { failure, simulatedQueue, texts } from "./support/queues.js";

const MIB = 2 ** 20;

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

test("a stream that fails while paused answers every write", async () => {
  const { queue } = await simulatedQueue({ segmentBytes: MIB / 4, diskLimit: MIB });
  const stream = queue.writable();
  const answers = [];
  stream.write(Buffer.alloc(5 * MIB), (error) => answers.push(error));
  stream.write("b", (error) => answers.push(error));
  stream.end((error) => answers.push(error));
  await new Promise((resolve) => stream.on("error", resolve));
  await nextTurn();
  expect(answers).toEqual(Array(3).fill(failure("FULL")));
});

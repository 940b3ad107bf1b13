// What the queue refuses, and what it still does, while the disk is short of space or descriptors, or is damaged.
import { describe, expect, test } from "vitest";
import { damageFile } from "../../disk/index.js";
import { bodies, idsOf, KIB, TRANSIENT } from "../support/economy.js";
import { failure, simulatedQueue, texts } from "../support/queues.js";

test.each([
  ["full", failure("FULL", "disk is full", "ENOSPC", "free some space")],
  ["tooManyFiles", failure("IO", "EMFILE", "try again")],
])("a write that meets %s refuses later publishes whole, and is retried without a reopen", async (kind, refusal) => {
  const { queue, machine } = await simulatedQueue();
  machine.arm({ kind, times: Infinity });
  const error = await queue.publish("in doubt").catch((error) => error);
  expect([error, error.cause]).toEqual([refusal, expect.any(Error)]);
  await expect(queue.publish("refused")).rejects.toEqual(refusal);
  await queue.publish("transient", TRANSIENT);
  machine.heal();
  await queue.publish("accepted");
  await queue.flush();
  expect(texts(await queue.fetchBatch(9))).toEqual(["in doubt", "transient", "accepted"]);
});

test("bodies that cannot be paged stay deliverable, and only transients that need the disk are refused", async () => {
  const heard = [];
  const { queue, machine } = await simulatedQueue({ onError: (error) => heard.push(error.code) });
  await queue.publish("has its file");
  await queue.publish("x".repeat(4000), TRANSIENT);
  machine.arm({ kind: "full" });
  for (const _ of [1, 2]) await expect(queue.setMemoryLimit(0)).rejects.toEqual(failure("FULL"));
  await expect(queue.flush()).rejects.toEqual(failure("FULL"));
  await queue.flush();
  expect(heard).toEqual(["FULL"]);
  await queue.setMemoryLimit(queue.stats().memoryBytes + 2000).catch(() => {});
  await expect(queue.publish("y".repeat(1900), TRANSIENT)).rejects.toEqual(failure("FULL"));
  await queue.publish("fits", TRANSIENT);
  await queue.publish("overwrites padding");
  machine.heal();
  await queue.publish("y".repeat(1900), TRANSIENT);
  expect((await queue.fetchBatch(9)).map(({ body }) => body.length)).toEqual([12, 4000, 4, 18, 1900]);
});

test("an index that finds no room fails no consumer", async () => {
  const heard = [];
  const { queue, machine } = await simulatedQueue({ pageEntries: 1, onError: (error) => heard.push(error) });
  await queue.publishBatch(bodies(50, 10));
  await queue.flush();
  machine.arm({ kind: "full" });
  await queue.setMemoryLimit(0);
  await queue.flush();
  expect(queue.stats().pendingBytes).toBeGreaterThan(0);
  expect([(await queue.fetchBatch(99)).length, heard]).toEqual([50, []]);
});

describe("diskLimit", () => {
  const options = { segmentBytes: KIB, diskLimit: 4 * KIB };
  const full = failure("FULL", "diskLimit");

  test("spares a transient publish that stays in RAM", async () => {
    const { queue } = await simulatedQueue({ ...options, memoryLimit: 16 * KIB });
    await queue.publish(Buffer.alloc(8 * KIB), TRANSIENT);
    await expect(queue.publish(Buffer.alloc(9 * KIB), TRANSIENT)).rejects.toEqual(full);
    await expect(queue.publishBatch(bodies(100, 30), TRANSIENT)).rejects.toEqual(full);
  });

  test("gives a drained queue the whole limit, and no other", async () => {
    const { queue } = await simulatedQueue(options);
    const large = Buffer.alloc(3.5 * KIB);
    await expect(queue.publish(Buffer.alloc(4 * KIB))).rejects.toEqual(full);
    await queue.publish("in RAM", TRANSIENT);
    await expect(queue.publish(large)).rejects.toEqual(full);
    const { id } = await queue.fetch();
    await expect(queue.publish(large)).rejects.toEqual(full);
    queue.ack(id);
    await queue.publish(large);
  });
});

describe.each(["ready", "returned"])("a damaged block of %s messages", (state) => {
  test.each([
    [1, "message 1."],
    [3, state === "ready" ? "messages 1 to 3." : "message 1."],
  ])("ends a batch early, and the next fetch names it (%i in the block)", async (count, which) => {
    const { queue, machine } = await simulatedQueue({ memoryLimit: 0 });
    await queue.publish("intact");
    await queue.publishBatch(Array(count).fill("harmed"));
    await queue.publish("after");
    if (state === "returned") await queue.requeue(idsOf(await queue.fetchBatch(9)));
    const { path } = machine.files().find(({ path }) => path.endsWith(".log"));
    const bytes = machine.readFile(path);
    damageFile(machine, path, { kind: "flip", at: bytes.indexOf("harmed") });

    expect(texts(await queue.fetchBatch(9))).toEqual(["intact"]);
    const error = await queue.fetchBatch(9).catch((error) => error);
    expect(error).toEqual(failure("CORRUPT", ".log is damaged in the block at byte", which, "varq repair"));
    expect(queue.stats().unacked).toBe(1 + error.ids.length);
    queue.ack(error.ids);
  });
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

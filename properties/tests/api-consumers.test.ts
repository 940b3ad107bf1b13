import { getEventListeners } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { failure, realQueue, simulatedQueue, texts } from "./support/queues.js";

describe("fetchBatch", () => {
  test.each([Infinity, 2 ** 31])("with a waitMs of %d, serves those who wait in turn", async (waitMs) => {
    const { queue } = await realQueue();
    const waits = [queue.fetchBatch(2, { waitMs }), queue.fetchBatch(2, { waitMs })];
    await new Promise((resolve) => setTimeout(resolve, 5));
    await queue.publishBatch(["a", "b", "c"]);
    expect((await Promise.all(waits)).map(texts)).toEqual([["a", "b"], ["c"]]);
  });

  test("takes nothing once aborted", async () => {
    const { queue } = await simulatedQueue();
    const controller = new AbortController();
    const options = { waitMs: Infinity, signal: controller.signal };
    const [served, aborted] = [queue.fetchBatch(1, options), queue.fetchBatch(1, options)];
    await queue.publish("a");
    controller.abort();
    await queue.publish("b");
    expect([texts(await served), await aborted, await queue.fetchBatch(1, options)]).toEqual([["a"], [], []]);
    expect(queue.stats().ready).toBe(1);
  });
});

describe("consume", () => {
  test("holds no message back when it is left, dropped, or ended while it waits", async () => {
    const { queue } = await simulatedQueue();
    const waiting = queue.consume();
    const next = waiting.next();
    await waiting.return();
    await queue.publishBatch(["a", "b", "c"]);
    expect(await next).toEqual({ done: true, value: undefined });
    for await (const _ of queue.consume()) break;
    await queue.consume().next();
    expect(texts(await queue.fetchBatch(9))).toEqual(["c"]);
  });
});

describe("writable", () => {
  test.each([
    [1, 50_000],
    [2 ** 18, 200],
  ])("holds back a source of %i-byte chunks until the disk catches up", async (size, chunks) => {
    const { queue } = await simulatedQueue();
    let drawn = 0;
    function* source() {
      for (const chunk = Buffer.alloc(size); drawn < chunks; drawn++) yield chunk;
    }
    const stream = queue.writable();
    // Written in one go, as fast as the stream allows, before the disk can do anything.
    const chunksLeft = source();
    while (drawn < chunks && stream.write(chunksLeft.next().value ?? ""));
    expect(drawn).toBeGreaterThan(1);
    expect(drawn).toBeLessThan(chunks);
    await pipeline(Readable.from(chunksLeft), stream);
    expect(queue.stats().ready).toBe(chunks);
  });

  test.each([
    ["BAD_ARGUMENT", 7],
    ["TOO_LARGE", "x".repeat(2000)],
    ["FULL", "x".repeat(1900)],
  ])("fails with %s, and publishes nothing past the refused chunk", async (code, chunk) => {
    const { queue } = await simulatedQueue({ maxMessageBytes: 1900, segmentBytes: 1024, diskLimit: 4096 });
    await queue.publish("x".repeat(1500));
    const piped = pipeline(Readable.from(["a", chunk, "b"]), queue.writable());
    await expect(piped).rejects.toEqual(failure(code));
    await queue.flush();
    expect(texts(await queue.fetchBatch(9)).slice(1)).toEqual(["a"]);
  });

  test("fails when the disk does, and when the queue is closed under it", async () => {
    const { queue, machine } = await simulatedQueue();
    const late = queue.writable();
    machine.arm({ kind: "failedSync" });
    await expect(pipeline(Readable.from(["a"]), queue.writable())).rejects.toEqual(failure("IO"));
    await queue.close().catch(() => {});
    await expect(pipeline(Readable.from(["a"]), late)).rejects.toEqual(failure("CLOSED"));
  });
});

test.each([
  ["transient publishes", (queue) => queue.publish("a", { persistent: false })],
  ["fetches that find nothing", (queue) => queue.fetch()],
  ["fetches and requeues", async (queue) => queue.requeue((await queue.fetch()).id), "a"],
])("a loop of %s lets the event loop turn", async (_, call, stock) => {
  const { queue } = await realQueue();
  if (stock) await queue.publish(stock);
  let hasTurned = false;
  nextTurn().then(() => {
    hasTurned = true;
  });
  for (let calls = 0; calls < 20_000 && !hasTurned; calls++) await call(queue);
  expect(hasTurned).toBe(true);
});

test("many waiters share one listener on a signal, which ends them all", async () => {
  const { queue } = await simulatedQueue();
  const controller = new AbortController();
  const { signal } = controller;
  const waits = Array.from({ length: 20 }, () => queue.fetchBatch(1, { waitMs: Infinity, signal }));
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
  await queue.publish("a");
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
  controller.abort();
  expect((await Promise.all(waits)).map(texts)).toEqual([["a"], ...Array(19).fill([])]);
  expect(getEventListeners(signal, "abort")).toHaveLength(0);
});

test("a stream that fails while paused answers every write", async () => {
  const { queue } = await simulatedQueue({ segmentBytes: 2 ** 18, diskLimit: 2 ** 20 });
  const stream = queue.writable();
  const answers = [];
  stream.write(Buffer.alloc(2 ** 26), (error) => answers.push(error));
  stream.write("b", (error) => answers.push(error));
  stream.end((error) => answers.push(error));
  await new Promise((resolve) => stream.on("error", resolve));
  await nextTurn();
  expect(answers).toEqual(Array(3).fill(failure("FULL")));
});

test("a delivery is a plain object, which equals its clone", async () => {
  const { queue } = await simulatedQueue();
  await queue.publish("a", { headers: { kind: "letter" } });
  const delivery = await queue.fetch();
  expect(Object.getPrototypeOf(delivery)).toBe(Object.prototype);
  expect({ ...structuredClone(delivery), body: Buffer.from("a") }).toStrictEqual(delivery);
});

import { getEventListeners } from "node:events";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { failure, realQueue, simulatedQueue, texts } from "./support/queues.js";

describe("fetchBatch", () => {
  test.each([2 ** 20, 0])("stops before maxBytes, but always gives one, with a memoryLimit of %i", async (limit) => {
    const { queue } = await simulatedQueue({ memoryLimit: limit });
    await queue.publishBatch(["aa", "bb", "c", "ddddddd", "", "e"]);
    const take = async (maxBytes) => texts(await queue.fetchBatch(Infinity, { maxBytes }));
    expect([await take(4), await take(4), await take(4), await take(0)]).toEqual([
      ["aa", "bb"],
      ["c"],
      ["ddddddd"],
      [""],
    ]);
  });

  test("waits for waitMs and no longer", async () => {
    const { queue, machine } = await simulatedQueue();
    const ended = vi.fn();
    queue.fetchBatch(5, { waitMs: 1000 }).then(ended);
    await machine.idle(999);
    expect(ended).not.toHaveBeenCalled();
    await machine.idle(1);
    expect(ended).toHaveBeenCalledWith([]);
  });

  test.each([Infinity, 2 ** 31])("with a waitMs of %d, serves those who wait in turn", async (waitMs) => {
    const { queue } = await realQueue();
    const waits = [queue.fetchBatch(2, { waitMs }), queue.fetchBatch(2, { waitMs })];
    await new Promise((resolve) => setTimeout(resolve, 5));
    await queue.publishBatch(["a", "b", "c"]);
    expect((await Promise.all(waits)).map(texts)).toEqual([["a", "b"], ["c"]]);
  });

  test("takes nothing once aborted, and leaves no listener on its signal", async () => {
    const { queue } = await simulatedQueue();
    const controller = new AbortController();
    const options = { waitMs: Infinity, signal: controller.signal };
    const [served, aborted] = [queue.fetchBatch(1, options), queue.fetchBatch(1, options)];
    await queue.publish("a");
    expect(getEventListeners(controller.signal, "abort")).toHaveLength(1);
    controller.abort();
    await queue.publish("b");
    expect([texts(await served), await aborted, await queue.fetchBatch(1, options)]).toEqual([["a"], [], []]);
    expect(queue.stats().ready).toBe(1);
  });
});

describe("consume", () => {
  test.each(["abort", "close"])("waits for messages, and ends on %s", async (ending) => {
    const { queue, machine } = await simulatedQueue();
    const controller = new AbortController();
    const seen = [];
    const consuming = (async () => {
      for await (const delivery of queue.consume({ signal: controller.signal })) seen.push(delivery);
    })();
    for (const body of ["a", "b"]) await queue.publish(body);
    await machine.idle();
    await (ending === "abort" ? controller.abort() : queue.close());
    await machine.settle(consuming);
    expect(texts(seen)).toEqual(["a", "b"]);
  });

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

test("attempts counts deliveries through paging, and goes on after an open", async () => {
  const { queue, open } = await simulatedQueue();
  const id = await queue.publish("a");
  for (const attempts of [1, 2, 3]) {
    expect(await queue.fetch()).toMatchObject({ id, attempts, redelivered: attempts > 1 });
    await queue.requeue(id);
    if (attempts === 2) await queue.setMemoryLimit(0);
  }
  await queue.close();
  expect(await (await open()).fetch()).toMatchObject({ id, attempts: 4, redelivered: true });
});

describe("writable", () => {
  test("makes each chunk a message, and finishes once all would survive power loss", async () => {
    const { queue, machine, open } = await simulatedQueue();
    await pipeline(Readable.from(["a", "", Buffer.from("b"), new Uint8Array([99])]), queue.writable());
    const recovered = await open(machine.image({ by: "power", seed: 0 }));
    expect(texts(await recovered.fetchBatch(9))).toEqual(["a", "", "b", "c"]);
  });

  test.each([
    [1, 10_000, 5000],
    [2 ** 18, 64, 48],
  ])("holds back a source of %i-byte chunks until the disk catches up", async (size, chunks, mostAhead) => {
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
    expect(drawn).toBeLessThan(mostAhead);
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

test("millions of transient publishes leave no id for a crash to give out again", async () => {
  const { queue, machine, open } = await simulatedQueue({ memoryLimit: Infinity });
  const batch = Array(2 ** 20).fill(Buffer.alloc(0));
  for (let round = 0; round < 17; round++) {
    const lastId = (await queue.publishBatch(batch, { persistent: false })).at(-1);
    const recovered = await open(machine.image({ by: "power", seed: round }));
    expect(await recovered.publish("c")).toBeGreaterThan(lastId);
    await queue.purge();
  }
});

// The engine as a guest in someone else's program.
import { syncBuiltinESMExports } from "node:module";
import timers from "node:timers";
import { MessageChannel } from "node:worker_threads";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { bodies, bytesOf, idsOf, KIB, MIB, TRANSIENT } from "./support/economy.js";
import { failure, realQueue, simulatedQueue, temporaryDirectory, texts } from "./support/queues.js";

test("a queue works under fake timers that were installed after it was loaded", async () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { queue } = await realQueue();
  await queue.publish("a");
  expect(texts(await queue.fetchBatch(1))).toEqual(["a"]);
  expect(await queue.fetchBatch(1, { waitMs: 1 })).toEqual([]);
  await queue.close();
}, 20_000);

test("and under those installed before, even in node:timers", async () => {
  vi.useFakeTimers();
  const fake = vi.spyOn(timers, "setImmediate").mockImplementation(() => {});
  syncBuiltinESMExports();
  onTestFinished(() => {
    fake.mockRestore();
    syncBuiltinESMExports();
    vi.useRealTimers();
    vi.resetModules();
  });
  vi.resetModules();
  const { openQueue } = await import("../../impl/index.js");
  await using queue = await openQueue(await temporaryDirectory());
  expect(await queue.publish("a")).toBe(0);
}, 60_000);

describe.each([
  ["a byte stream", (body) => new ReadableStream({ type: "bytes", start: (controller) => controller.enqueue(body) })],
  [
    "a worker",
    (body) => {
      const { port1 } = new MessageChannel();
      onTestFinished(() => port1.close());
      port1.postMessage(body, [body.buffer]);
    },
  ],
])("a body that is handed to %s", (_, handOver) => {
  const pageOut = (queue) => queue.setMemoryLimit(0).then(() => queue.setMemoryLimit(64 * MIB));
  const requeueAll = async (queue) => queue.requeue(idsOf(await queue.fetchBatch(Infinity)));

  test.each([
    ["RAM", []],
    ["disk", [pageOut]],
    ["RAM, requeued", [requeueAll]],
    ["disk, requeued", [requeueAll, pageOut]],
  ])("from %s leaves its neighbours and its own redelivery whole", async (_, steps) => {
    for (const size of [10, 100, 1500, 5 * KIB, 20 * KIB, 100 * KIB]) {
      const { queue } = await simulatedQueue();
      // Bodies of some sizes share memory only in a long batch.
      const batch = size === 1500 ? 120 : 3;
      const all = Array.from({ length: 2 * batch + 2 }, (_, nth) => "abcdefgh"[nth % 8].repeat(size));
      await queue.publishBatch(all.slice(0, 4));
      await queue.publishBatch(all.slice(4), TRANSIENT);
      for (const step of steps) await step(queue);
      const [given, kept] = [[], []];
      while (queue.stats().ready > 0) {
        const [first, ...rest] = await queue.fetchBatch(given.length === 0 ? 1 : batch);
        given.push(first.id);
        kept.push(...rest);
        try {
          handOver(first.body);
        } catch (error) {
          // Memory that holds several bodies may be refused.
          expect(["TypeError", "DataCloneError"]).toContain(error.name);
        }
      }
      await queue.requeue(given);
      const found = [...kept, ...(await queue.fetchBatch(Infinity))].sort((a, b) => a.id - b.id);
      expect(texts(found).map((text, nth) => text === all[nth])).toEqual(all.map(() => true));
    }
  });
});

test.each([
  ["fetch"],
  ["fetchBatch", 1],
  ["consume"],
  ["writable"],
  ["publish", "a"],
  ["publishBatch", []],
  ["ack", []],
  ["requeue", []],
  ["purge"],
  ["setMemoryLimit", 0],
  ["flush"],
  ["stats"],
  ["close"],
])("%s refuses an option that it does not have", async (method, ...args) => {
  const { queue } = await simulatedQueue();
  await expect(async () => queue[method](...args, { unheardOf: 1 })).rejects.toEqual(
    failure("BAD_ARGUMENT", "unheardOf"),
  );
});

test.each([
  ["drained", 0],
  ["drained but for one unacked message", 1],
])("a queue that is %s and idle keeps one descriptor and little disk, and wakes again", async (_, unacked) => {
  const { queue, machine } = await simulatedQueue();
  await queue.publishBatch(bodies(1000, KIB));
  queue.ack(idsOf(await queue.fetchBatch(Infinity)).slice(unacked));
  await machine.idle(5000);
  expect(machine.handles()).toHaveLength(1);
  expect(bytesOf(machine.files())).toBeLessThan(64 * KIB);
  await queue.publish("more");
  expect(texts(await queue.fetchBatch(9))).toEqual(["more"]);
});

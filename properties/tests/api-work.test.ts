// `work`, on a simulated machine whose clock moves only when told.
import { describe, expect, test, vi } from "vitest";
import { damageFile } from "../disk/index.js";
import { failure, simulatedQueue, texts } from "./support/queues.js";

const never = () => new Promise(() => {});

async function browsed(queue, from) {
  const messages = [];
  for await (const message of queue.browse({ from })) messages.push(message);
  return messages;
}

/** Starts a loop. `stop` aborts it, and resolves when it has ended. */
function start(queue, handler, options = {}) {
  const controller = new AbortController();
  const working = queue.work(handler, { ...options, signal: controller.signal });
  return () => {
    controller.abort();
    return working;
  };
}

test("acks on return, and never runs more handlers than its concurrency", async () => {
  const { queue, machine } = await simulatedQueue();
  await queue.publishBatch([..."abcde"]);
  const started = [];
  const stop = start(queue, ({ body }) => new Promise((end) => started.push({ body, end })), { concurrency: 2 });
  await machine.idle();
  expect(texts(started)).toEqual(["a", "b"]);
  started[1].end();
  await machine.idle();
  expect([texts(started), queue.stats().acked]).toEqual([["a", "b", "c"], 1]);

  const stopped = vi.fn();
  stop().then(stopped);
  started[0].end();
  await machine.idle(5000);
  expect(stopped).not.toHaveBeenCalled();
  started[2].end();
  await machine.idle();
  expect(stopped).toHaveBeenCalled();
  expect(queue.stats()).toMatchObject({ acked: 3, unacked: 0, ready: 2 });
});

test("has made its acks durable when it resolves", async () => {
  const { queue, machine, open } = await simulatedQueue();
  await queue.publish("a");
  const stop = start(queue, () => {});
  await machine.idle();
  await stop();
  machine.crash({ by: "power", seed: 0 });
  expect((await open()).stats().ready).toBe(0);
});

test.each([
  [new RangeError("no route"), "RangeError: no route"],
  [
    new TypeError("fetch failed", { cause: new AggregateError([new Error("connect ECONNREFUSED")]) }),
    "TypeError: fetch failed; caused by AggregateError; caused by Error: connect ECONNREFUSED",
  ],
  ["text", "text"],
  [{ status: 500 }, "{ status: 500 }"],
  [undefined, "undefined"],
  [new Error("x".repeat(5000)), `Error: ${"x".repeat(1017)}`],
])("retries after each backoff, serves others meanwhile, and buries with the error (%#)", async (error, reason) => {
  const { queue, machine } = await simulatedQueue();
  await queue.publishBatch(["bad", "good"]);
  const calls = [];
  const handler = ({ body, attempts }) => {
    calls.push(`${body} ${attempts} at ${machine.nowMs}`);
    if (String(body) === "bad") throw error;
  };
  const stop = start(queue, handler, { maxAttempts: 3, backoff: (attempts) => 1000 * attempts });
  await machine.idle(10_000);
  await stop();
  expect(calls).toEqual(["bad 1 at 0", "good 1 at 0", "bad 2 at 1000", "bad 3 at 3000"]);
  expect(await browsed(queue, "dead")).toMatchObject([{ id: 0, attempts: 3, reason }]);
});

test("by default it tries five times, with pauses that grow tenfold and differ", async () => {
  const { queue, machine } = await simulatedQueue();
  await queue.publishBatch(Array(20).fill(""));
  const times = Array.from({ length: 20 }, () => []);
  const stop = start(queue, ({ id }) => Promise.reject(times[id].push(machine.nowMs)));
  await machine.idle(1_200_000);
  await stop();
  for (const at of times) {
    const shares = at.slice(1).map((time, retry) => (time - at[retry]) / (1000 * 10 ** retry));
    expect(shares.map((share) => share >= 0.5 && share <= 1.01)).toEqual([true, true, true, true]);
  }
  expect(new Set(times.map((at) => at[1])).size).toBeGreaterThan(1);
  expect(queue.stats().dead).toBe(20);
});

test("the default pauses are the same in each run of a simulated machine", async () => {
  async function deliveryTimes() {
    const { queue, machine } = await simulatedQueue();
    await queue.publish("");
    const times = [];
    const stop = start(queue, () => Promise.reject(times.push(machine.nowMs)));
    await machine.idle(1_200_000);
    await stop();
    return times;
  }
  const first = await deliveryTimes();
  expect(first).toHaveLength(5);
  expect(await deliveryTimes()).toEqual(first);
});

test("a handler that ends after its time-out cannot settle what another now holds", async () => {
  const { queue, machine } = await simulatedQueue();
  await queue.publish("a");
  const calls = [];
  const handler = (_, { signal }) => new Promise((end) => calls.push({ signal, end }));
  const stop = start(queue, handler, { timeoutMs: 100, maxAttempts: 2, backoff: () => 0 });
  await machine.idle(150);
  expect(calls.map(({ signal }) => signal.reason?.name)).toEqual(["TimeoutError", undefined]);
  calls[0].end();
  await machine.idle();
  expect(queue.stats()).toMatchObject({ acked: 0, unacked: 1 });
  await machine.idle(50);
  await stop();
  expect(await browsed(queue, "dead")).toMatchObject([{ reason: expect.stringContaining("timed out after 100 ms") }]);
});

test("a handler may settle its message itself", async () => {
  const { queue, machine } = await simulatedQueue();
  await queue.publishBatch(["bury", "ack", "requeue"]);
  const stop = start(queue, ({ id, body, attempts }) => (attempts === 1 ? queue[String(body)](id) : undefined));
  await machine.idle();
  await stop();
  expect(queue.stats()).toMatchObject({ delivered: 4, acked: 2, dead: 1, unacked: 0 });
});

test("a requeue that the handler does not await is not overtaken by the ack", async () => {
  const { queue, machine } = await simulatedQueue({ memoryLimit: 0, readAheadBytes: 0 });
  for (const body of "ab") await queue.publish(body);
  const stop = start(queue, ({ id }) => {
    // Its read makes the requeue wait.
    void queue.fetch();
    void queue.requeue(id, { delayMs: 1000 });
  });
  await machine.idle();
  await stop();
  expect(queue.stats()).toMatchObject({ acked: 0, delayed: 1 });
});

test("onError hears of each failure, and cannot spoil the retry", async () => {
  const { queue, machine } = await simulatedQueue();
  await queue.publish("a");
  const heard = [];
  const onError = (error, { attempts }) => Promise.reject(heard.push(`${attempts} ${error.name}`));
  const handler = ({ attempts }) => (attempts === 1 ? never() : JSON.parse(""));
  const stop = start(queue, handler, { onError, timeoutMs: 10, maxAttempts: 2 });
  await machine.idle(2000);
  await stop();
  expect([heard, queue.stats().dead]).toEqual([["1 TimeoutError", "2 SyntaxError"], 1]);
});

test.each([() => Number.NaN, () => JSON.parse("")])(
  "a bad backoff ends it, and loses nothing (%#)",
  async (backoff) => {
    const { queue } = await simulatedQueue();
    await queue.publish("a");
    await expect(queue.work(() => Promise.reject(new Error("no")), { backoff })).rejects.toThrow(/delayMs|JSON/);
    expect(queue.stats()).toMatchObject({ ready: 1, unacked: 0 });
  },
);

test("a close ends it, and what was being handled comes again", async () => {
  const { queue, machine, open } = await simulatedQueue();
  await queue.publish("a");
  const ends = [];
  const working = queue.work(() => new Promise((end) => ends.push(end)), { concurrency: 2 });
  await machine.idle();
  await queue.close();
  ends[0]();
  await working;
  expect(await (await open()).fetch()).toMatchObject({ id: 0, attempts: 2 });
});

test("a damaged message is buried, and a failed read ends it", async () => {
  const { queue, machine } = await simulatedQueue({ memoryLimit: 0, readAheadBytes: 0 });
  for (const body of ["damaged", "sound"]) await queue.publish(body);
  const { path } = machine.files().find(({ path }) => machine.readFile(path).includes("damaged"));
  damageFile(machine, path, { kind: "flip", at: machine.readFile(path).indexOf("damaged") });
  const handled = [];
  const working = queue.work((delivery) => handled.push(delivery));
  await machine.idle();
  expect([texts(handled), queue.stats().dead]).toEqual([["sound"], 1]);
  machine.arm({ kind: "failedRead" });
  await queue.publish("unreadable", { delayMs: 10 });
  await expect(machine.settle(working)).rejects.toEqual(failure("IO"));
  expect(queue.stats().ready).toBe(1);
});

test.each([
  [undefined, {}, "handler"],
  [never, { concurrency: 0 }, "concurrency"],
  [never, { timeoutMs: 0 }, "timeoutMs"],
  [never, { maxAttempts: 1.5 }, "maxAttempts"],
  [never, { backoff: 1000 }, "backoff"],
  [never, { retries: 3 }, "retries"],
])("refuses bad arguments (%#)", async (handler, options, name) => {
  const { queue } = await simulatedQueue();
  await expect(queue.work(handler, options)).rejects.toEqual(failure("BAD_ARGUMENT", name));
});

describe("a message that kills its process", () => {
  test("is counted under plain fetches too", async () => {
    const { queue, machine, open } = await simulatedQueue();
    await queue.publish("a");
    const attempts = [];
    for (let consumer = queue; attempts.length < 4; consumer = await open()) {
      attempts.push((await consumer.fetch()).attempts);
      machine.crash({ by: "power", seed: 0 });
    }
    expect(attempts).toEqual([1, 1, 2, 3]);
  });

  test("slows the next start only for a while", async () => {
    const { queue: first, machine, open } = await simulatedQueue();
    await first.publishBatch(Array(100).fill("x"));
    machine.crash({ by: "kill", seed: 0 });
    const [queue, timers] = [await open(), machine.spawn()];
    void queue.work(() => new Promise((resolve) => timers.after(1000, resolve)), { concurrency: 8 });
    await machine.idle(500);
    expect(queue.stats().unacked).toBe(1);
    await machine.idle(10_000);
    expect(queue.stats().unacked).toBe(8);
  });
});

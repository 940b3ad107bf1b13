// `work` under generated handlers. What becomes of a message follows from its own script, whatever the others do.
import fc from "fast-check";
import { expect, test } from "vitest";
import { simulatedQueue } from "./support/queues.js";

/** What a handler does at one attempt: perhaps settle the message itself at once, then end after a while. */
const attempt = fc.record({
  settles: fc.constantFrom(undefined, undefined, undefined, "ack", "bury", "requeue"),
  ms: fc.constantFrom(0, 0, 7, 40, 90),
  throws: fc.boolean(),
  readsSignalLate: fc.boolean(),
});
const scenario = fc.record({
  scripts: fc.array(fc.array(attempt, { maxLength: 4 }), { minLength: 1, maxLength: 8 }),
  loops: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 2 }),
  maxAttempts: fc.integer({ min: 1, max: 3 }),
  timeoutMs: fc.constantFrom(undefined, 25, 60),
  backoffMs: fc.constantFrom(0, 5, 50),
  stopMs: fc.option(fc.nat(150), { nil: undefined, freq: 2 }),
  stopsBy: fc.constantFrom("close", "kill", "power"),
  memoryLimit: fc.constantFrom(undefined, 0),
  latencyMs: fc.constantFrom(0, 0, 3),
});
const SUCCEEDS = { ms: 0, throws: false };
const LONG_MS = 60_000;

/** The least pause before each attempt, and the reason if the message ends dead. */
function fateOf(script, { maxAttempts, timeoutMs = Infinity, backoffMs }) {
  for (const pauses = [0]; ; ) {
    const attempts = pauses.length;
    const { settles, ms, throws } = script[attempts - 1] ?? SUCCEEDS;
    const failure = ms > timeoutMs ? "timed out" : throws && `failure ${attempts}`;
    if (settles === "requeue") pauses.push(0);
    else if (settles === "bury") return { pauses, reason: "" };
    else if (settles === "ack" || !failure) return { pauses };
    else if (attempts >= maxAttempts) return { pauses, reason: failure };
    else pauses.push(Math.min(ms, timeoutMs) + backoffMs * attempts);
  }
}

async function check(drawn) {
  const { scripts, loops, maxAttempts, timeoutMs, backoffMs, stopMs, stopsBy, memoryLimit, latencyMs } = drawn;
  const { queue: first, machine, open } = await simulatedQueue({ memoryLimit });
  await first.publishBatch(scripts.map(() => "x"));
  machine.setLatency(latencyMs);
  const starts = scripts.map(() => []);
  const wrongs = [];

  /** Works until told to stop. */
  async function workFor(queue, ms) {
    const [stop, timers] = [new AbortController(), machine.spawn()];
    const working = loops.map(async (concurrency) => {
      const running = new Set();
      async function handler({ id, attempts }, context) {
        const { settles, ms, throws, readsSignalLate } = scripts[id][attempts - 1] ?? SUCCEEDS;
        if (starts[id].push(machine.nowMs) !== attempts) wrongs.push(`message ${id} came with attempts ${attempts}`);
        // Only its signal tells when a handler stops counting, so one that will time out unawares is never counted.
        if (!readsSignalLate || ms <= (timeoutMs ?? Infinity)) running.add(context);
        if (running.size > concurrency) wrongs.push("too many handlers at once");
        if (!readsSignalLate) context.signal.addEventListener("abort", () => running.delete(context));
        if (settles) void queue[settles](id);
        if (ms > 0) await new Promise((resolve) => timers.after(ms, resolve));
        const { aborted } = context.signal;
        if (aborted !== ms > timeoutMs) wrongs.push(`after ${ms} ms, aborted is ${aborted}`);
        running.delete(context);
        if (throws) throw new Error(`failure ${attempts}`);
      }
      const backoff = (attempts) => backoffMs * attempts;
      await queue.work(handler, { concurrency, maxAttempts, timeoutMs, backoff, signal: stop.signal });
      if (running.size > 0) wrongs.push("it resolved before its handlers had ended");
    });
    await machine.idle(ms);
    stop.abort();
    await machine.settle(Promise.all(working));
    expect(queue.stats().unacked).toBe(0);
  }

  let queue = first;
  if (stopMs !== undefined) {
    await workFor(queue, stopMs);
    if (stopsBy === "close") await machine.settle(queue.close());
    else machine.crash({ by: stopsBy, seed: 0 });
    queue = await machine.settle(open());
  }
  await workFor(queue, LONG_MS);
  // No close: all outcomes are durable once `work` has resolved.
  machine.crash({ by: "power", seed: 0 });
  queue = await machine.settle(open());

  expect(wrongs).toEqual([]);
  const dead = new Map();
  for await (const { id, reason } of queue.browse({ from: "dead" })) dead.set(id, reason);
  for (const [id, script] of scripts.entries()) {
    const { pauses, reason } = fateOf(script, drawn);
    expect(dead.get(id)).toEqual(reason && expect.stringContaining(reason));
    expect(starts[id]).toHaveLength(pauses.length);
    for (let at = 1; at < pauses.length; at++)
      expect(starts[id][at] - starts[id][at - 1]).toBeGreaterThanOrEqual(pauses[at]);
  }
  expect(queue.stats()).toMatchObject({ ready: 0, delayed: 0 });
}

test("each message is tried as often as its outcomes call for, and ends acked or dead", async () => {
  await fc.assert(fc.asyncProperty(scenario, check), { seed: 1, numRuns: 200 });
});

const poisoning = fc.record({
  before: fc.oneof(fc.nat(2), fc.nat(50)),
  after: fc.nat(10),
  loops: fc.array(fc.integer({ min: 1, max: 4 }), { minLength: 1, maxLength: 2 }),
  maxAttempts: fc.integer({ min: 1, max: 3 }),
  handlerMs: fc.constantFrom(0, 3, 9, 2000),
  killsAfterMs: fc.constantFrom(0, 1, 1000),
  delayMs: fc.constantFrom(0, 0, 1),
  // The starts take these in turn. An exit hook may close the queue as the process dies.
  deaths: fc.array(fc.constantFrom("close", "kill", "power"), { minLength: 1, maxLength: 2 }),
});

/** Always tried, ahead of the drawn ones. */
const POISONINGS = [
  { before: 0, loops: [1] },
  { before: 37, loops: [4] },
  { before: 50, loops: [4], handlerMs: 3, killsAfterMs: 1 },
  { before: 11, loops: [4], handlerMs: 5000 },
  { before: 5, loops: [3, 3], handlerMs: 2000, killsAfterMs: 1000 },
  { before: 1, loops: [3], handlerMs: 9, deaths: ["close"] },
  { before: 1, loops: [3], handlerMs: 9, deaths: ["close"], delayMs: 1 },
  { before: 0, loops: [1], deaths: ["close", "power"] },
].flatMap((shape) => {
  const usual = { after: 59 - shape.before, handlerMs: 0, killsAfterMs: 0, delayMs: 0, deaths: ["power", "kill"] };
  return [1, 3].map((maxAttempts) => [{ ...usual, ...shape, maxAttempts }]);
});

async function checkPoison({ before: poison, after, loops, maxAttempts, handlerMs, killsAfterMs, delayMs, deaths }) {
  const { queue: first, machine, open } = await simulatedQueue();
  const ids = await first.publishBatch(Array(poison + 1 + after).fill("x"), { delayMs });
  await first.close();
  await machine.idle(delayMs);
  const handled = new Set();
  for (let starts = 1; ; starts++) {
    expect(starts).toBeLessThanOrEqual(maxAttempts + 2);
    const [queue, timers, by] = [await open(), machine.spawn(), deaths[starts % deaths.length]];
    let isAlive = true;
    async function handler({ id }) {
      const ms = id === poison ? killsAfterMs : handlerMs;
      if (ms > 0) await new Promise((resolve) => timers.after(ms, resolve));
      if (isAlive && id === poison) void (by === "close" ? queue.close() : machine.crash({ by, seed: starts }));
      isAlive &&= id !== poison;
      return isAlive ? handled.add(id) : new Promise(() => {});
    }
    for (const concurrency of loops) void queue.work(handler, { concurrency, maxAttempts });
    await machine.idle(10 * LONG_MS);
    if (!isAlive) continue;
    const dead = [];
    for await (const message of queue.browse({ from: "dead" })) dead.push(message);
    expect(dead).toMatchObject([{ id: poison, reason: expect.stringContaining("process") }]);
    expect(ids.filter((id) => !handled.has(id))).toEqual([poison]);
    return;
  }
}

test("a message that ends its process is buried within maxAttempts + 2 starts, and no other is", async () => {
  await fc.assert(fc.asyncProperty(poisoning, checkPoison), { seed: 1, numRuns: 50, examples: POISONINGS });
});

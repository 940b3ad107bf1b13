// `work` under generated handlers. What becomes of a message follows from its own script, whatever the others do.
import fc from "fast-check";
import { expect, test } from "vitest";
import { simulatedQueue } from "./support/queues.js";

/** What a handler does at one attempt: perhaps settle the message itself at once, then end after a while. */
const attempt = fc.record({
  settles: fc.constantFrom(undefined, undefined, undefined, "ack", "bury", "requeue"),
  ms: fc.constantFrom(0, 0, 7, 40, 90),
  throws: fc.boolean(),
});
const scenario = fc.record({
  scripts: fc.array(fc.array(attempt, { maxLength: 4 }), { minLength: 1, maxLength: 8 }),
  loops: fc.array(fc.integer({ min: 1, max: 3 }), { minLength: 1, maxLength: 2 }),
  maxAttempts: fc.integer({ min: 1, max: 3 }),
  timeoutMs: fc.constantFrom(undefined, 25, 60),
  backoffMs: fc.constantFrom(0, 5, 50),
  stopMs: fc.option(fc.nat(150), { nil: undefined, freq: 2 }),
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
  const { scripts, loops, maxAttempts, timeoutMs, backoffMs, stopMs, memoryLimit, latencyMs } = drawn;
  const { queue: first, machine, open } = await simulatedQueue({ memoryLimit });
  await first.publishBatch(scripts.map(() => "x"));
  machine.setLatency(latencyMs);
  const timers = machine.spawn();
  const starts = scripts.map(() => []);
  const wrongs = [];

  /** Works until told to stop, and then closes the queue. */
  async function workFor(queue, ms) {
    const stop = new AbortController();
    const working = loops.map(async (concurrency) => {
      const running = new Set();
      async function handler({ id, attempts }, { signal }) {
        const { settles, ms, throws } = scripts[id][attempts - 1] ?? SUCCEEDS;
        if (starts[id].push(machine.nowMs) !== attempts) wrongs.push(`message ${id} came with attempts ${attempts}`);
        if (running.add(signal).size > concurrency) wrongs.push("too many handlers at once");
        signal.addEventListener("abort", () => running.delete(signal));
        if (settles) void queue[settles](id);
        if (ms > 0) await new Promise((resolve) => timers.after(ms, resolve));
        if (signal.aborted !== ms > timeoutMs) wrongs.push(`after ${ms} ms, aborted is ${signal.aborted}`);
        running.delete(signal);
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
    await machine.settle(queue.close());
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

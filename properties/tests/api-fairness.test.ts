// One caller's loop, hoard or buffer must not cost the others their turn, their acks or their bytes.

import { expect, test } from "vitest";
import { COSTS, openQueue } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { bodies, bytesOf, KIB, MIB, operationsOf } from "./support/economy.js";
import { failure, simulatedQueue } from "./support/queues.js";
import { KILL } from "./support/stocked-queue.js";

/** Time passes only in `work`, which stands for synchronous code: a timer that falls due must wait for a turn. */
async function busyQueue(options = {}) {
  const machine = new SimulatedMachine();
  const disk = machine.spawn();
  const timers = new Set();
  let nowMs = 0;
  disk.now = () => nowMs;
  disk.after = (delayMs, callback) => {
    const timer = { dueMs: nowMs + delayMs, callback };
    timers.add(timer);
    return () => timers.delete(timer);
  };
  const work = (ms) => {
    nowMs += ms;
    for (const timer of timers) if (timer.dueMs <= nowMs) disk.defer(() => timers.delete(timer) && timer.callback());
  };
  return { machine, disk, timers, work, queue: await openQueue("/data/queue", { ...options, disk }) };
}

async function readyAfterKill(machine) {
  return (await openQueue("/data/queue", { disk: machine.image(KILL).spawn() })).stats().ready;
}

test("the acks of a consumer whose work never yields still reach the disk within 100 ms", async () => {
  const [count, workMs] = [300, 2];
  const { queue, machine, work } = await busyQueue();
  await queue.publishBatch(bodies(count, 10));
  await queue.flush();
  for await (const { id } of queue.consume()) {
    work(workMs);
    queue.ack(id);
    if (queue.stats().ready === 0) break;
  }
  expect(await readyAfterKill(machine)).toBeLessThanOrEqual(100 / workMs);
});

test("an ack that meets a passing EMFILE is retried on an idle queue", async () => {
  const { machine, open, ...first } = await simulatedQueue({ onError: () => {} });
  await first.queue.publishBatch(["acked", "kept"]);
  await first.queue.close();
  const queue = await open();
  const { id } = await queue.fetch();
  machine.arm({ kind: "tooManyFiles", times: Infinity });
  queue.ack(id);
  await machine.idle(300);
  machine.heal();
  expect(await readyAfterKill(machine)).toBe(2);
  await machine.idle(1000);
  expect(await readyAfterKill(machine)).toBe(1);
});

test.each([
  ["diskLimit", { segmentBytes: KIB, diskLimit: 4 * KIB }, bodies(1, 4 * KIB)],
  ["waiting to be written", { maxMessageBytes: MIB }, bodies(300, MIB)],
])("a loop that retries on FULL (%s) lets timers fire", async (cause, options, batch) => {
  const { queue, disk, work } = await busyQueue(options);
  let hasFired = false;
  disk.after(5, () => {
    hasFired = true;
  });
  for (let tries = 0; tries < 30; tries++) {
    expect(await queue.publishBatch(batch).catch((error) => error)).toEqual(failure("FULL", cause));
    work(1);
  }
  expect(hasFired).toBe(true);
});

// The timer of `AbortSignal.timeout` does not keep a process alive, so without this one it would exit in mid-wait.
test.each([
  ["consume", (queue, signal) => queue.consume({ signal }).next()],
  ["fetchBatch", (queue, signal) => queue.fetchBatch(1, { signal, waitMs: Infinity })],
])("a wait in %s holds a timer until the caller's signal ends it", async (_, wait) => {
  const { queue, machine, timers, work } = await busyQueue();
  const controller = new AbortController();
  const waiting = wait(queue, controller.signal);
  for (const ms of [0, 2 ** 31]) {
    work(ms);
    await machine.idle();
    expect(timers.size).toBe(1);
  }
  controller.abort();
  await waiting;
  expect(timers.size).toBe(0);
});

test.each([0.9, 1.5])("read-ahead still saves reads when unacked messages take %f of the limit", async (share) => {
  const [memoryLimit, size, fetches] = [256 * KIB, 256, 400];
  const unacked = Math.round((share * memoryLimit) / COSTS.heldBytes);
  const { machine, open, ...first } = await simulatedQueue({ memoryLimit });
  await first.queue.publishBatch(bodies(unacked + 2 * fetches, size));
  await first.queue.close();
  const queue = await open();
  await queue.fetchBatch(unacked);
  const { reads } = await operationsOf(machine, async () => {
    for (let fetch = 0; fetch < fetches; fetch++) await queue.fetch();
  });
  expect(queue.stats().unacked).toBe(unacked + fetches);
  expect(reads.length).toBeLessThan(fetches / 10);
  expect(bytesOf(reads)).toBeLessThan(2 * fetches * size);
});

// The stated defaults, and what the operating system can do that the simulated disk never does.
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { DEFAULTS, openQueue, PENDING_LIMIT_BYTES, realDisk } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { MIB } from "./support/economy.js";
import { failure, simulatedQueue } from "./support/queues.js";

const errorWith = (code) => Object.assign(new Error(code), { code });

/** A queue on a disk whose `syncDirectory` fails with `code` for the paths that `isFailing` picks. */
function openFailing(code, isFailing) {
  const disk = new SimulatedMachine().spawn();
  const syncDirectory = disk.syncDirectory.bind(disk);
  disk.syncDirectory = (path) => (isFailing(path) ? Promise.reject(errorWith(code)) : syncDirectory(path));
  return openQueue("/data/queue", { disk });
}

test("the limits are as documented", () => {
  expect(DEFAULTS).toMatchObject({ memoryLimit: 64 * MIB, diskLimit: Infinity, maxMessageBytes: 128 * MIB });
  expect(PENDING_LIMIT_BYTES).toBe(256 * MIB);
});

test.each(["EACCES", "EPERM", "EINVAL", "EROFS"])("%s from an ancestor's sync does not stop the open", async (code) => {
  await openFailing(code, (path) => path !== "/data/queue");
  await expect(openFailing(code, () => true)).rejects.toEqual(failure("IO", code));
  await expect(openFailing("EIO", (path) => path === "/")).rejects.toEqual(failure("IO", "EIO"));
});

test.each([
  ["ENOSPC", "FULL", true],
  ["EDQUOT", "FULL", true],
  ["EFBIG", "FULL", true],
  ["EMFILE", "IO", true],
  ["ENFILE", "IO", true],
  ["EIO", "IO", false],
])("%s gives %s, and whether it can pass is %s", async (cause, code, passes) => {
  let isFailing = false;
  const queue = await openFailing(cause, () => isFailing);
  isFailing = true;
  await expect(queue.publish("a")).rejects.toEqual(failure(code, cause));
  isFailing = false;
  expect(await queue.publish("b").then(Number.isInteger, () => false)).toBe(passes);
});

test("the real disk's timers fire unless cancelled, and its random numbers use all 32 bits", async () => {
  const fired = [];
  realDisk.after(0, () => fired.push("cancelled"))();
  await new Promise((resolve) => realDisk.after(1, resolve));
  expect(fired).toEqual([]);
  expect(realDisk.now()).toBeLessThanOrEqual(performance.now());
  expect(Math.max(...Array.from({ length: 64 }, realDisk.random))).toBeGreaterThan(2 ** 31);
});

test("a bad argument is shown briefly, and a body from another realm is no bad argument", async () => {
  const { queue } = await simulatedQueue();
  const error = await queue.fetchBatch("x".repeat(1000)).catch((error) => error);
  expect(error.message.length).toBeLessThan(200);
  await expect(queue.fetchBatch(1, 7)).rejects.toEqual(failure("BAD_ARGUMENT", "options must be an object"));
  await expect(queue.fetchBatch(1, { waitMs: "1" })).rejects.toEqual(failure("BAD_ARGUMENT", "waitMs"));
  await expect(queue.fetchBatch(1, { signal: null })).rejects.toEqual(failure("BAD_ARGUMENT", "signal"));
  await queue.publish(runInNewContext("new Uint8Array([97])"));
  expect(String((await queue.fetch()).body)).toBe("a");
});

test("a wait that is too long for one timer still ends on time", async () => {
  const { queue, machine } = await simulatedQueue();
  const ended = vi.fn();
  queue.fetchBatch(1, { waitMs: 2 ** 31 + 5 }).then(ended);
  await machine.idle(2 ** 31 + 4);
  expect(ended).not.toHaveBeenCalled();
  await machine.idle(1);
  expect(ended).toHaveBeenCalledWith([]);
});

test("an endless wait keeps the process alive only if the caller's signal could end it", async () => {
  const disk = new SimulatedMachine().spawn();
  const queue = await openQueue("/data/queue", { disk });
  const after = vi.spyOn(disk, "after");
  const keepingAlive = () => after.mock.calls.filter(([, , options]) => options?.keepsAlive !== false);
  const waits = [queue.fetchBatch(1, { waitMs: Infinity }), queue.consume().next()];
  expect(keepingAlive()).toEqual([]);
  waits.push(queue.consume({ signal: new AbortController().signal }).next());
  expect(keepingAlive()).not.toEqual([]);
  await Promise.all([queue.close(), ...waits]);
});

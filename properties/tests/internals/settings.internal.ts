// The stated defaults and bounds, and errors of the operating system that the simulated disk never gives.
import { runInNewContext } from "node:vm";
import { expect, test, vi } from "vitest";
import { DEFAULTS, openQueue, PENDING_LIMIT_BYTES, realDisk } from "../../../impl/index.js";
import { SimulatedMachine } from "../../disk/index.js";
import { MIB } from "../support/economy.js";
import { dissectedQueue, errorWith } from "../support/parts.js";
import { failure, simulatedQueue } from "../support/queues.js";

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

test("only a new queue syncs the ancestors above its parent", async () => {
  const { queue, machine, open } = await simulatedQueue();
  await queue.close();
  await open();
  const synced = machine.log.filter(({ kind }) => kind === "syncDirectory").map(({ path }) => path);
  expect(synced.filter((path) => path !== "/data/queue")).toEqual(["/data", "/", "/data"]);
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

test("a refused option or path is named, with its cause", async () => {
  await expect(simulatedQueue({ memorylimit: 0 })).rejects.toEqual(failure("BAD_ARGUMENT", "An option's name"));
  await expect(openQueue("/data", { disk: null })).rejects.toEqual(failure("BAD_ARGUMENT", "disk.open"));
  const machine = new SimulatedMachine();
  machine.replaceFile("/data", Buffer.alloc(0));
  await expect(openQueue("/data", { disk: machine.spawn() })).rejects.toMatchObject({ cause: { code: "EEXIST" } });
});

test("a batch with no `persistent` among its options is persistent", async () => {
  const { queue } = await simulatedQueue();
  await queue.publishBatch(["a"], {});
  expect(await queue.fetch()).toMatchObject({ persistent: true });
});

test("an endless wait keeps the process alive only if the caller's signal could end it", async () => {
  const { queue, parts } = await dissectedQueue();
  const after = vi.spyOn(parts.settings.disk, "after");
  const { signal } = new AbortController();
  const waits = [queue.fetchBatch(1, { waitMs: Infinity }), queue.consume().next()];
  expect(after).not.toHaveBeenCalled();
  waits.push(queue.fetchBatch(1, { waitMs: Infinity, signal }), queue.consume({ signal }).next());
  expect(after).toHaveBeenCalledTimes(2);
  await Promise.all([queue.close(), ...waits]);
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

test("the bodies of publishes that wait for their turn are pending, and count against the cap", async () => {
  const maxMessageBytes = 1000;
  const { queue, parts } = await dissectedQueue({ memoryLimit: 0, maxMessageBytes });
  await queue.publish("on disk");
  const calls = [queue.fetch(), queue.publish(Buffer.alloc(964))];
  expect(queue.stats().pendingBytes).toBe(1000 + parts.pendingBytes);
  vi.spyOn(parts, "pendingBytes", "get").mockReturnValue(PENDING_LIMIT_BYTES - 100);
  calls.push(queue.publish(Buffer.alloc(64)));
  await expect(queue.publish("")).rejects.toEqual(failure("FULL", "waiting to be written"));
  await Promise.all(calls);
});

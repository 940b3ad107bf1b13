// What a sector that never reads again may hold up, and what it may not.
import { basename } from "node:path";
import { expect, test, vi } from "vitest";
import { inspectQueue, openQueue } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { failure, texts } from "./support/queues.js";
import { bodyOf, pathsOf } from "./support/small-queue.js";
import { DIRECTORY } from "./support/stocked-queue.js";

const OPTIONS = { segmentBytes: 4096, pageEntries: 4, memoryLimit: 0, readAheadBytes: 0 };
const IDS = Array.from({ length: 200 }, (_, id) => id);
const STUCK = IDS.filter((id) => id % 12 === 3);
const bodies = (ids) => ids.map((id) => bodyOf(id));

/** Every read of the first byte of a file in `bad` fails. */
function diskWith(machine, bad, code = "EIO") {
  const disk = machine.spawn();
  const open = disk.open.bind(disk);
  disk.open = async (path, options) => {
    const file = await open(path, options);
    const read = file.read.bind(file);
    file.read = async (buffers, position) => {
      if (bad.has(path) && position === 0) throw Object.assign(new Error("bad sector"), { code });
      return read(buffers, position);
    };
    return file;
  };
  return disk;
}

async function filled(code?, options?) {
  const [machine, bad] = [new SimulatedMachine(), new Set()];
  const open = () => openQueue(DIRECTORY, { ...OPTIONS, ...options, disk: diskWith(machine, bad, code) });
  const queue = await open();
  for (const id of IDS) await queue.publish(bodyOf(id));
  await queue.flush();
  return { machine, bad, open, queue };
}

async function ackAllButStuck(queue) {
  await queue.fetchBatch(IDS.length);
  queue.ack(IDS.filter((id) => !STUCK.includes(id)));
}

async function failFlushes(queue, times, cause = "bad sector") {
  for (let tries = 0; tries < times; tries++) await expect(queue.flush()).rejects.toEqual(failure("IO", cause));
}

test("an unreadable index is rebuilt from the log while the queue runs", async () => {
  const { machine, bad, queue } = await filled();
  for (const path of pathsOf(machine, "pages")) bad.add(path);
  expect(bad.size).toBeGreaterThan(1);
  expect(texts(await queue.fetchBatch(IDS.length))).toEqual(bodies(IDS));
});

test("an unreadable index is no damage to inspect, and does not stop an open", async () => {
  const { machine, bad, open, queue } = await filled();
  await queue.close();
  for (const path of pathsOf(machine, "index")) bad.add(path);
  const { healthy, mendedOnOpen } = await inspectQueue(DIRECTORY, diskWith(machine, bad));
  expect(bad.size).toBeGreaterThan(1);
  expect([healthy, mendedOnOpen.length]).toEqual([true, bad.size]);
  expect(texts(await (await open()).fetchBatch(IDS.length))).toEqual(bodies(IDS));
});

test("compaction reports an unreadable file, then leaves it and gives the others' disk back", async () => {
  const onError = vi.fn();
  const { machine, bad, queue } = await filled("EIO", { onError });
  const [first] = pathsOf(machine, "log");
  await ackAllButStuck(queue);
  bad.add(first);
  for (let tries = 0; tries < 20 && onError.mock.calls.length === 0; tries++) await failFlushes(queue, 1);
  const givenUp = failure("IO", basename(first), "bad sector", "before closing");
  expect(onError).toHaveBeenCalledExactlyOnceWith(givenUp);
  await expect(queue.flush()).rejects.toEqual(givenUp);
  await queue.flush();
  await machine.idle();
  expect(pathsOf(machine, "log").slice(0, -1)).toEqual([first]);
  await queue.requeue(STUCK);
  expect(texts(await queue.fetchBatch(IDS.length))).toEqual(bodies(STUCK));
});

test.each([
  ["EIO", 1],
  ["ENOMEM", 5],
])("a file whose reads gave %s %i times is still compacted", async (code, times) => {
  const { machine, bad, queue } = await filled(code);
  const [first] = pathsOf(machine, "log");
  await ackAllButStuck(queue);
  bad.add(first);
  await failFlushes(queue, times);
  bad.clear();
  await queue.flush();
  expect(pathsOf(machine, "log")).not.toContain(first);
});

test("a copy that cannot be written is not held against its source", async () => {
  const { machine, queue } = await filled();
  await ackAllButStuck(queue);
  machine.watch(
    ({ kind, path }) => kind === "open" && path.endsWith(".packed") && machine.arm({ kind: "failedWrite" }),
  );
  await failFlushes(queue, 5, "EIO");
  machine.watch(undefined);
  await queue.flush();
  await machine.idle();
  expect(pathsOf(machine, "log")).toHaveLength(1);
});

test("an index that fails for another cause than its sector is not rebuilt", async () => {
  const { machine, bad, queue } = await filled("ENOMEM");
  for (const path of pathsOf(machine, "pages")) bad.add(path);
  await queue.fetchBatch(IDS.length);
  await expect(queue.fetch()).rejects.toEqual(failure("IO"));
});

test("a live message that cannot be read stays ready, however often it is tried", async () => {
  const { machine, bad, queue } = await filled();
  bad.add(pathsOf(machine, "log")[0]);
  for (let tries = 0; tries < 5; tries++) await expect(queue.fetch()).rejects.toEqual(failure("IO", "bad sector"));
  bad.clear();
  expect(texts(await queue.fetchBatch(IDS.length))).toEqual(bodies(IDS));
});

// What compaction leaves behind when it cannot finish, and when it finishes late.
import { expect, test } from "vitest";
import { idsOf, KIB, operationsOf } from "./support/economy.js";
import { failure, simulatedQueue } from "./support/queues.js";
import { bodyOf, harmsTo, pathsOf } from "./support/small-queue.js";
import { consumeCopy, kindOf } from "./support/stocked-queue.js";

/** Ids 0 to 99, each in a block of its own. All are fetched, and all but `kept` acked, with no flush. */
async function sparse() {
  const opened = await simulatedQueue({ segmentBytes: 4 * KIB, memoryLimit: 0 });
  const { queue } = opened;
  for (let id = 0; id < 100; id++) await queue.publish(bodyOf(id));
  await queue.flush();
  const ids = idsOf(await queue.fetchBatch(100));
  queue.ack(ids.filter((id) => id % 12 !== 3));
  return { ...opened, kept: ids.filter((id) => id % 12 === 3) };
}

test("damage to a dead block stops nothing, even beside a live one", async () => {
  const { queue, machine } = await sparse();
  const [first] = pathsOf(machine, "log");
  harmsTo(machine).body(2);
  await queue.flush();
  expect(pathsOf(machine, "log")).not.toContain(first);
});

test("damage to a live block leaves no half-made copy, and that file is not tried again", async () => {
  const { queue, machine } = await sparse();
  const damaged = pathsOf(machine, "log").find((path) => machine.readFile(path).includes("<39>"));
  harmsTo(machine).body(39);
  await queue.flush();
  expect(pathsOf(machine, "packed")).toEqual([]);
  const { reads } = await operationsOf(machine, () => queue.flush());
  expect(reads.map(({ path }) => path)).not.toContain(damaged);
  expect(pathsOf(machine, "log")).toContain(damaged);
  expect(queue.stats().pendingBytes).toBe(0);
});

test.each([
  ["failedWrite", "write", failure("IO", "EIO")],
  ["failedSync", "sync", failure("IO", "nothing more can be confirmed")],
  ["tooManyFiles", "sync", undefined],
])("a copy that meets %s at its %s is deleted, and its sources stay", async (kind, moment, outcome) => {
  const { queue, machine, kept } = await sparse();
  machine.watch((operation) => {
    if (!operation.path.endsWith(".packed") || operation.kind !== (moment === "write" ? "open" : "write")) return;
    machine.arm({ kind });
    machine.watch(undefined);
  });
  expect(await queue.flush().catch((error) => error)).toEqual(outcome);
  await machine.idle();
  expect(pathsOf(machine, "packed")).toEqual([]);
  expect((await consumeCopy(machine)).ids).toEqual(expect.arrayContaining(kept));
});

/** Four messages to a file. The last of each file is ready, and the open had no room to compact. Now there is. */
async function openedFull(count = 120) {
  const {
    queue: first,
    machine,
    open,
  } = await simulatedQueue({ segmentBytes: 1280, pageEntries: 8, readAheadBytes: 0 });
  for (let id = 0; id < count; id++) await first.publish(bodyOf(id));
  await first.close();
  const second = await open();
  const ids = idsOf(await second.fetchBatch(count));
  await second.flush();
  machine.arm({ kind: "full" });
  second.ack(ids.filter((id) => id % 4 !== 3));
  await second.close();
  // The close has freed a little.
  machine.arm({ kind: "full" });
  const queue = await open();
  expect(pathsOf(machine, "packed")).toEqual([]);
  machine.heal();
  return { queue, machine, kept: ids.filter((id) => id % 4 === 3) };
}

test("after a flush has moved the lanes' messages, a fetch still reads one body and at most one index page", async () => {
  const { queue, machine, kept } = await openedFull();
  await queue.flush();
  // The newest file goes past the last acked id, and stays.
  expect(pathsOf(machine, "log")).toHaveLength(1);
  for (const id of kept.slice(0, -1)) {
    const { reads } = await operationsOf(machine, async () => expect(await queue.fetch()).toMatchObject({ id }));
    expect(reads.map(({ path }) => kindOf(path)).join()).toMatch(/^packed(,pages)?$/);
  }
});

test("a call waits for only a few files of the flush that moves the lanes' messages", async () => {
  const { queue, machine, kept } = await openedFull();
  const logs = pathsOf(machine, "log").length;
  let fetched: Promise<unknown> | undefined;
  machine.watch(({ path }) => {
    if (kindOf(path) === "packed") fetched ??= queue.fetch().then(({ id }) => [id, pathsOf(machine, "packed").length]);
  });
  await queue.flush();
  expect(await fetched).toEqual([kept[0], 1]);
  expect(pathsOf(machine, "packed").length).toBeGreaterThan(logs / 5);
});

test("a close waits for the flush that moves the lanes' messages", async () => {
  const { queue, machine, kept } = await openedFull();
  let closed: Promise<unknown> | undefined;
  machine.watch(({ path }) => {
    if (kindOf(path) === "packed") closed ??= queue.close().then(() => pathsOf(machine, "log").length);
  });
  await queue.flush();
  expect(await closed).toBe(1);
  expect((await consumeCopy(machine)).ids).toEqual(kept);
});

test("a browse goes on across a flush that moves the lanes' messages", async () => {
  const { queue, kept } = await openedFull(600);
  const shown = [];
  for await (const { id } of queue.browse()) if (shown.push(id) === 1) await queue.flush();
  expect(shown).toEqual(kept);
});

test("messages that a withdrawn publish pulled out of delta move too", async () => {
  const { queue, machine, kept } = await openedFull(108);
  machine.arm({ kind: "full" });
  const rejected = queue.publishBatch(Array(100).fill(bodyOf(0, 1000)));
  const squeezed = queue.setMemoryLimit(0);
  const lifted = queue.setMemoryLimit(1024 * KIB);
  await expect(rejected).rejects.toMatchObject({ code: "FULL" });
  await Promise.all([squeezed, lifted]);
  expect(queue.stats().lanes.q2).toBeGreaterThan(0);
  machine.heal();
  await queue.flush();
  expect(idsOf(await queue.fetchBatch(100))).toEqual(kept);
});

test("a damaged file in the lanes stays and costs only its block, while the others move", async () => {
  const { queue, machine, kept } = await openedFull();
  harmsTo(machine).header(63);
  await queue.flush();
  expect(pathsOf(machine, "log")).toHaveLength(2);
  expect(idsOf(await queue.fetchBatch(100))).toEqual(kept.filter((id) => id < 63));
  await expect(queue.fetch()).rejects.toMatchObject({ code: "CORRUPT", ids: [63] });
  expect(idsOf(await queue.fetchBatch(100))).toEqual(kept.filter((id) => id > 63));
});

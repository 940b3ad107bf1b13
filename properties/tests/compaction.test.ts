// What compaction leaves behind when it cannot finish.
import { expect, test } from "vitest";
import { idsOf, KIB, operationsOf } from "./support/economy.js";
import { failure, simulatedQueue } from "./support/queues.js";
import { bodyOf, harmsTo, pathsOf } from "./support/small-queue.js";
import { consumeCopy } from "./support/stocked-queue.js";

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

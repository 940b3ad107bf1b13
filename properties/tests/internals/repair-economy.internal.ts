// Inspect and repair read and copy no more than they must.
import { expect, test } from "vitest";
import { consumeCopy, DIRECTORY } from "../support/damaged-queue.js";
import { bytesOf, operationsOf } from "../support/economy.js";
import { BLOCK, compacted, harmsTo, inspect, pathsOf, repair, stopped } from "../support/small-queue.js";
import { KILL } from "../support/stocked-queue.js";

const readsOf = async (machine, work, path) =>
  (await operationsOf(machine, () => work(machine))).reads.filter((read) => read.path === path);

test("a healthy queue is read once, in use or not, and its leftovers not at all", async () => {
  const { machine, logs, open } = await stopped("close");
  expect(bytesOf(await readsOf(machine, inspect, logs[0]))).toBe(3 * BLOCK);
  await open();
  expect(bytesOf(await readsOf(machine, inspect, logs[0]))).toBe(3 * BLOCK);
  const { copied } = await compacted();
  expect(await readsOf(copied, inspect, pathsOf(copied, "packed")[0])).toEqual([]);
});

test("a damaged journal at rest is not read over and over", async () => {
  const { machine, harm, journal } = await stopped("close");
  harm.journal("varq");
  expect((await readsOf(machine, inspect, journal)).length).toBeLessThan(8);
});

test.each([false, true])("without a journal, the newest log that holds anything is copied (%s)", async (hasEmpty) => {
  const { machine, harm, journal, logs } = await stopped("kill");
  harm.remove(journal);
  if (hasEmpty) machine.replaceFile(`${DIRECTORY}/99-00000000.log`, Buffer.alloc(0));
  await repair(machine);
  expect(pathsOf(machine, "log")).toEqual(logs.slice(0, 2));
});

test("without a journal, packed files are copied too, and do not make the newest log pass for an older one", async () => {
  const { finished: machine, kept } = await compacted();
  const before = [...pathsOf(machine, "packed"), ...pathsOf(machine, "log")];
  harmsTo(machine).remove(pathsOf(machine, "journal")[0]);
  expect((await repair(machine)).damage).toHaveLength(1);
  expect(machine.files().filter(({ path }) => before.includes(path))).toEqual([]);
  expect((await consumeCopy(machine)).ids).toEqual(expect.arrayContaining(kept));
});

test("a sound log stands beside a spare copy of its messages", async () => {
  const { copied, kept } = await compacted();
  const machine = copied.image(KILL);
  const logs = pathsOf(machine, "log");
  harmsTo(machine).body(3);
  await repair(machine);
  expect(pathsOf(machine, "log")).toEqual(logs.slice(1, -1));
  expect((await consumeCopy(machine)).ids).toEqual(kept);
});

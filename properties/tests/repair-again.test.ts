// A repair that follows a killed one must not destroy what that one had saved.
import { expect, test } from "vitest";
import type { SimulatedMachine } from "../disk/index.js";
import { importText, peek } from "./support/on-call.js";
import { failure, fixtureMachine } from "./support/queues.js";
import { bodyOf, harmsTo, pathsOf, repair, stopped } from "./support/small-queue.js";
import { DIRECTORY, KILL } from "./support/stocked-queue.js";

const isCall = (kind, ending) => (call) => call.kind === kind && call.path.endsWith(ending);
const startsCommit = isCall("write", "varq.reserve");
const setAsidePath = (path) => path.replace(DIRECTORY, `${DIRECTORY}/set-aside`);
const idsIn = async (machine) => (await peek(machine)).map(({ id }) => id);

/** The machine as it would be if `run` were killed at the first call that `isLast` accepts. */
async function killedAt(machine, isLast, run = repair) {
  let killed: SimulatedMachine | undefined;
  machine.watch((call) => {
    if (isLast(call)) killed ??= machine.image(KILL);
  });
  await run(machine);
  return killed;
}

/** Repairs, and gives what a power loss would have left at each change, if only `names` of the unsynced ones survived. */
async function powerLossesIn(machine, names) {
  const images: SimulatedMachine[] = [];
  machine.watch(({ kind }) => {
    if (!["write", "sync", "rename", "syncDirectory"].includes(kind)) return;
    images.push(machine.image({ by: "power", seed: 0, survival: { names, sectors: "none", lengths: "none" } }));
  });
  await repair(machine);
  expect(images.length).toBeGreaterThan(5);
  return images;
}

test("a synced copy is not deleted while the only other one is unsynced", async () => {
  const { machine: damaged, harm } = await stopped("close", { acked: [] });
  harm.body(4);
  const withUnsynced = await killedAt(damaged, isCall("sync", ".packed"));
  harmsTo(withUnsynced).body(5);
  const withBoth = await killedAt(withUnsynced, startsCommit);
  for (const machine of await powerLossesIn(withBoth, "all")) {
    await repair(machine);
    expect(await idsIn(machine)).toEqual([0, 1, 2, 3, 5, 6, 7, 8]);
  }
});

test("in format 1 without the journal, deleted copies cannot return as files of another queue", async () => {
  const damaged = await fixtureMachine("closed");
  harmsTo(damaged).remove(pathsOf(damaged, "journal")[0]);
  // The journal is written once the names of the copies are durable.
  const withCopies = await killedAt(damaged, ({ writeThrough }) => writeThrough);
  const [copy] = pathsOf(withCopies, "packed").slice(-1);
  const withNone = await killedAt(withCopies, () => !pathsOf(withCopies, "packed").includes(copy));
  const expected = await idsIn(damaged);
  for (const machine of await powerLossesIn(withNone, "last")) {
    await repair(machine);
    expect(await idsIn(machine)).toEqual(expected);
  }
});

/** Message 4 is damaged, and a killed repair has set its log aside. */
async function withLogSetAside() {
  const { machine: damaged, harm, logs, open } = await stopped("close", { acked: [] });
  harm.body(4);
  return { machine: await killedAt(damaged, startsCommit), log: logs[1], open };
}

test("a file in set-aside is kept when the original has suffered more damage since", async () => {
  const { machine, log, open } = await withLogSetAside();
  // The open deletes the killed repair's copy of message 5.
  await (await open(machine)).close();
  harmsTo(machine).body(5);
  const [earlier, later] = [machine.readFile(setAsidePath(log)), machine.readFile(log)];
  expect(earlier.includes(bodyOf(5))).toBe(true);
  for (const image of [...(await powerLossesIn(machine, "last")), machine]) {
    await repair(image);
    const kept = image.files().filter(({ path }) => path.startsWith(setAsidePath(log)));
    expect(kept.map(({ path }) => image.readFile(path))).toEqual([later, earlier]);
  }
});

test("a repair that fails after moving an earlier copy out of its way keeps that copy, and not its own", async () => {
  const { machine, log } = await withLogSetAside();
  const earlier = machine.readFile(setAsidePath(log));
  harmsTo(machine).body(5);
  machine.watch((call) => startsCommit(call) && machine.arm({ kind: "failedWrite" }));
  await expect(repair(machine)).rejects.toEqual(failure("IO"));
  const kept = machine.files().filter(({ path }) => path.startsWith(setAsidePath(log)));
  expect(kept.map(({ path }) => machine.readFile(path))).toEqual([earlier]);
});

test("an unreadable file in set-aside does not stop a repair", async () => {
  const { machine, log } = await withLogSetAside();
  const bytes = machine.readFile(log);
  machine.watch(
    ({ kind, path }) => kind === "read" && path === setAsidePath(log) && machine.arm({ kind: "failedRead" }),
  );
  await repair(machine);
  expect(machine.log.filter(({ fault }) => fault)).toMatchObject([{ path: setAsidePath(log) }]);
  expect(machine.readFile(setAsidePath(log))).toEqual(bytes);
});

test.each(["close", "kill"])("after a %s, a killed import's messages never replace those of the next", async (stop) => {
  const { machine: before } = await stopped(stop);
  const machine = await killedAt(before, isCall("sync", ".packed"), (on) => importText(on, '{"body":"abandoned"}'));
  await importText(machine, '{"body":"imported"}');
  harmsTo(machine).remove(pathsOf(machine, "journal")[0]);
  await repair(machine);
  expect(`${(await peek(machine)).at(-1).body}`).toBe("imported");
});

// What an open, inspect and repair each say about one directory, for each kind of damage.
import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { damageFile, SimulatedMachine } from "../disk/index.js";
import { bytesOf, idsOf, MIB, operationsOf } from "./support/economy.js";
import { failure, simulatedQueue } from "./support/queues.js";
import { bodyOf, inspect, lostIds, pathsOf, repair, stopped } from "./support/small-queue.js";
import { consumeCopy, DIRECTORY, KILL, kindOf } from "./support/stocked-queue.js";

/** Each harms the middle block of a log, or the whole file. Gives the problem that should be named. */
const HARMS = {
  body: ({ harm, block }, log) => harm.body(3 * log + 1) ?? `is damaged at byte ${block}`,
  header: ({ harm, block }, log) => harm.header(3 * log + 1) ?? `is damaged at byte ${block}`,
  cut: ({ harm, logs, block }, log) => harm.cut(logs[log], block) ?? `is cut short at byte ${block}`,
  remove: ({ harm, logs }, log) => harm.remove(logs[log]) ?? "is missing",
};

test.each([
  ["close", "body", 0, [lostIds(1, 1, true)], undefined],
  ["close", "body", 1, [], undefined],
  ["close", "header", 0, [lostIds(1, 1, true)], "hides"],
  ["close", "cut", 0, [lostIds(1, 2, false)], "hides"],
  ["close", "remove", 0, [lostIds(1, 2, false)], "is missing"],
  ["close", "cut", 2, [lostIds(7, 8, false)], "cut short"],
  ["close", "remove", 2, [lostIds(6, 8, false)], "is missing"],
  ["kill", "body", 0, [lostIds(1, 1, true)], undefined],
  ["kill", "remove", 2, [{ first: 6, exact: false }], "is missing"],
  ["kill", "body", 2, [lostIds(7, 7, true)], undefined],
  ["kill", "header", 2, [lostIds(7, 7, true)], "is damaged"],
])("after a %s, harm (%s) to log %i", async (stop, harm, log, lost, refusal) => {
  const queue = await stopped(stop);
  const { machine, logs } = queue;
  const [file, problem] = [basename(logs[log]), HARMS[harm](queue, log)];
  const opened = openQueue(DIRECTORY, { disk: machine.image(KILL).spawn() });
  if (refusal) await expect(opened).rejects.toEqual(failure("CORRUPT", file, refusal, "varq repair"));
  else await opened;

  const kept = [1, 2, 3, 5, 6, 7, 8].filter((id) => !lost.some(({ first, last = 8 }) => first <= id && id <= last));
  expect(await inspect(machine)).toMatchObject({
    damage: [{ file, problem }],
    bodyBytes: kept.length * bodyOf(0).length,
    lost,
    diskBytes: bytesOf(machine.files()),
    segments: logs.map((path, at) => ({
      file: basename(path),
      messages: kept.filter((id) => Math.floor(id / 3) === at).length,
      damaged: at === log,
    })),
  });

  const report = await repair(machine);
  expect(machine.handles()).toEqual([]);
  expect(JSON.parse(machine.readFile(report.setAside.at(-1)))).toEqual(report);
  expect(report).toMatchObject({ messages: kept.length, setAside: { length: harm === "remove" ? 1 : 2 } });
  machine.crash({ by: "power", seed: 0, survival: { sectors: "none" } });
  const { found } = await consumeCopy(machine);
  expect(found.map(({ body }) => body.toString())).toEqual(kept.map((id) => bodyOf(id)));
  if (stop === "close") expect(found.map(({ redelivered }) => redelivered)).toEqual(kept.map((id) => id < 5));
});

describe("damage to the journal", () => {
  test.each([
    ["is missing", ({ harm, journal }) => harm.remove(journal), "journal in /data/queue is missing", [0, 4]],
    ["is damaged", ({ harm }) => harm.journal("varq"), "is damaged", []],
  ])("it %s, and a repair believes what is left of it (%#)", async (problem, damage, refusal, revived) => {
    const queue = await stopped("kill");
    const { machine, journal } = queue;
    damage(queue);
    await expect(openQueue(DIRECTORY, { disk: machine.spawn() })).rejects.toEqual(failure("CORRUPT", refusal));
    const file = problem === "is missing" ? "the journal" : basename(journal);
    const damaged = { damage: [{ file, problem: `${problem}, which hides what was acked` }], lost: [] };
    expect(await inspect(machine)).toMatchObject({ ...damaged, mendedOnOpen: [] });
    expect(await repair(machine)).toMatchObject({ ...damaged, journalWasDamaged: true });
    const { ids, nextId } = await consumeCopy(machine);
    expect(ids).toEqual([1, 2, 3, 5, 6, 7, 8, ...revived].sort());
    expect(nextId).toBeGreaterThan(2 ** 48);
  });

  test("a damaged ack is undone, and the acks around it stand", async () => {
    const { queue, machine } = await simulatedQueue();
    await queue.publishBatch(["a", "b", "c", "d"]);
    const [path] = pathsOf(machine, "journal");
    const versions = [];
    for (const { id } of (await queue.fetchBatch(4)).slice(0, 3)) {
      queue.ack(id);
      await queue.flush();
      versions.push(machine.readFile(path));
    }
    machine.crash(KILL);
    const at = versions[1].findIndex((byte, at) => byte !== versions[0][at]);
    damageFile(machine, path, { kind: "zero", at, bytes: 16 });
    const refusal = failure("CORRUPT", path, "is damaged", "what was acked");
    await expect(openQueue(DIRECTORY, { disk: machine.spawn() })).rejects.toEqual(refusal);
    await repair(machine);
    expect((await consumeCopy(machine)).found).toMatchObject([1, 3].map((id) => ({ id, redelivered: true })));
  });

  test("an older copy of it is known by the log that it does not list", async () => {
    const { queue, machine } = await simulatedQueue({ segmentBytes: 1024 });
    await queue.publish(bodyOf(0));
    const { path } = machine.files().find(({ path }) => kindOf(path) === "journal");
    const older = machine.readFile(path);
    await queue.publish(Buffer.alloc(900));
    machine.crash(KILL);
    machine.replaceFile(path, older);
    const refusal = failure("CORRUPT", "does not list", ".log", "lost its end");
    await expect(openQueue(DIRECTORY, { disk: machine.spawn() })).rejects.toEqual(refusal);
    expect((await repair(machine)).damage).toEqual([
      { file: basename(path), problem: expect.stringMatching(/^has lost/) },
    ]);
    expect((await consumeCopy(machine)).ids).toEqual([0, 1]);
  });

  test("with a log's end damaged too, the next log bounds the loss", async () => {
    const { machine, harm, journal, logs, block } = await stopped("close");
    harm.header(5);
    harm.remove(journal);
    const { lost, damage } = await repair(machine);
    expect([lost, damage[1]]).toEqual([
      [lostIds(5, 5, true)],
      { file: basename(logs[1]), problem: `is damaged at byte ${2 * block}` },
    ]);
  });
});

test("a queue in use is told its losses", async () => {
  const { machine, harm } = await stopped("close");
  harm.body(1);
  await openQueue(DIRECTORY, { disk: machine.spawn() });
  expect(await inspect(machine)).toMatchObject({ inUse: true, lost: [lostIds(1, 1, true)] });
});

test.each(["varq.lock", "varq.reserve"])("%s alone is a half-created queue, which is healthy", async (name) => {
  const machine = new SimulatedMachine();
  await expect(inspect(machine)).rejects.toEqual(failure("NOT_A_QUEUE", "does not exist"));
  machine.replaceFile(`${DIRECTORY}/${name}`, Buffer.alloc(0));
  for (const report of [await inspect(machine), await repair(machine)]) {
    expect(report).toMatchObject({ damage: [], messages: 0 });
  }
  expect((await repair(machine)).setAside).toEqual([]);
});

test("a disk that fails under an inspection gives IO, and never a verdict of damage", async () => {
  const { machine } = await stopped("kill");
  const { log } = await operationsOf(machine, () => inspect(machine));
  for (const [after, { kind }] of log.entries()) {
    const image = machine.image(KILL);
    image.arm({ kind: "failedCall", after });
    const outcome = await inspect(image).catch((error) => error);
    // A copy that is read-only cannot be locked either.
    if (kind === "close" || kind === "lock") expect(outcome).toMatchObject({ healthy: true, inUse: false });
    else expect(outcome, `${kind}, after ${after}`).toEqual(failure("IO"));
    expect(image.handles()).toEqual([]);
  }
});

test("a repair copies a large file whole, and gives up if it reads differently the second time", async () => {
  const { queue, machine: running } = await simulatedQueue();
  await queue.publishBatch(["harmed", ...[1, 2, 3].map((fill) => Buffer.alloc(0.4 * MIB, fill))]);
  await queue.close();
  const { path } = running.files().find(({ path }) => kindOf(path) === "log");
  damageFile(running, path, { kind: "flip", at: 40 });
  const [machine, flaky] = [running.image(KILL), running.image(KILL)];
  const { log } = await operationsOf(machine, () => repair(machine));
  expect(machine.readFile(`${DIRECTORY}/set-aside/${basename(path)}`).equals(running.readFile(path))).toBe(true);
  expect(idsOf((await consumeCopy(machine)).found)).toEqual([1, 2, 3]);

  const firstWrite = log.findIndex(({ kind }) => kind === "write");
  flaky.arm({ kind: "flippedRead", after: firstWrite, times: Infinity, seed: 1 });
  await expect(repair(flaky)).rejects.toEqual(failure("IO", basename(path), "different bytes", "sound disk"));
});

// What docs/operations.md says of repair, on cases that random damage seldom makes.
import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { failure, simulatedQueue } from "./support/queues.js";
import { bodyOf, compacted, harmsTo, inspect, lostIds, pathsOf, repair, stopped } from "./support/small-queue.js";
import { consumeCopy, DIRECTORY, KILL } from "./support/stocked-queue.js";

const namesOf = (paths) => paths.map((path) => basename(path));

describe("a compaction that was cut off left two copies", () => {
  test.each([
    ["copied", "log"],
    ["listed", "packed"],
  ])("once it had %s them, one makes up for damage to the %s file", async (moment, kind) => {
    const { [moment]: machine, kept } = await compacted();
    harmsTo(machine).body(4, kind);
    expect(await repair(machine)).toMatchObject({ damage: [{}], lost: [], messages: kept.length });
    expect((await consumeCopy(machine)).ids).toEqual(kept);
  });

  test("without the journal, each message comes back once, though each copy has a hole", async () => {
    const { listed: machine, ids } = await compacted();
    const harm = harmsTo(machine);
    harm.body(4, "log");
    harm.body(13, "packed");
    harm.remove(pathsOf(machine, "journal")[0]);
    expect(await repair(machine)).toMatchObject({ lost: [], messages: ids.length });
    expect((await consumeCopy(machine)).ids).toEqual(ids);
  });
});

test("losses are listed in id order, whether or not they are exact", async () => {
  const { machine, harm, logs, block } = await stopped("close", { acked: [] });
  harm.cut(logs[0], block);
  harm.body(4);
  harm.cut(logs[2], block);
  expect((await repair(machine)).lost).toEqual([lostIds(1, 2, false), lostIds(4, 4, true), lostIds(7, 8, false)]);
});

test("after a kill, an index file shows that the newest log has lost its end", async () => {
  const { machine, harm, logs, block } = await stopped("kill", { acked: [], pageEntries: 1 });
  harm.cut(logs[2], 2 * block);
  expect(await inspect(machine)).toMatchObject({ healthy: true, messages: 8 });
  harm.cut(logs[2], block);
  expect(await repair(machine)).toMatchObject({
    damage: [{ file: basename(logs[2]), problem: `is cut short at byte ${block}` }],
    lost: [lostIds(7, 7, true), { first: 8, exact: false }],
  });
});

describe("without a sound journal", () => {
  test("a log that may end in more than a torn write is set aside, and no other", async () => {
    const { machine, harm, logs, journal } = await stopped("close");
    harm.header(8);
    harm.remove(journal);
    expect(namesOf((await inspect(machine)).segments.map(({ file }) => file))).toEqual(namesOf(logs));
    expect(namesOf((await repair(machine)).setAside)).toEqual([basename(logs[2]), expect.stringMatching(/json$/)]);
  });

  test("what is left of it names a missing log", async () => {
    const { machine, harm, logs, journal } = await stopped("close");
    harm.journal("varq");
    harm.remove(logs[1]);
    const { damage, lost } = await repair(machine);
    expect(damage).toMatchObject([{ file: basename(journal) }, { file: basename(logs[1]), problem: "is missing" }]);
    expect(lost).toEqual([lostIds(3, 3, false), lostIds(5, 5, false)]);
  });
});

test("no id is given out twice, however many repairs there are", async () => {
  const { machine, open } = await stopped("close");
  let lastId = 8;
  const harm = harmsTo(machine);
  const loseJournal = () => harm.remove(pathsOf(machine, "journal")[0]);
  for (const damage of [() => harm.body(1), loseJournal, () => harm.body(2, "packed"), loseJournal]) {
    damage();
    await repair(machine);
    const queue = await open();
    const id = await queue.publish("kept");
    expect(id - lastId).toBeGreaterThanOrEqual(2 ** 32 - 9);
    lastId = (await queue.publishBatch(Array(9).fill(""), { persistent: false })).at(-1);
    await queue.close();
  }
});

test("a copy that lacks the lock file is repaired, and a healthy queue in use is refused", async () => {
  const { machine, harm, open } = await stopped("close");
  harm.remove(`${DIRECTORY}/varq.lock`);
  harm.body(1);
  expect(await inspect(machine)).toMatchObject({ healthy: false, inUse: false });
  await repair(machine);
  await open();
  expect(await inspect(machine)).toMatchObject({ healthy: true, inUse: true });
  await expect(repair(machine)).rejects.toEqual(failure("LOCKED"));
});

test("the index names a lost log's messages exactly, and no transient between its files", async () => {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 1024, pageEntries: 1 });
  for (let id = 0; id < 40; id++) await queue.publish(bodyOf(id), { persistent: id % 2 === 0 });
  await queue.close();
  for (const log of pathsOf(machine, "log").slice(0, 4)) harmsTo(machine).remove(log);
  expect((await inspect(machine)).lost).toEqual(Array.from({ length: 12 }, (_, at) => lostIds(2 * at, 2 * at, true)));
});

test("after a kill, the last of several index files shows that the newest log has lost its end", async () => {
  const { queue, machine: running } = await simulatedQueue({ segmentBytes: 1024, pageEntries: 1 });
  for (let id = 0; id < 18; id++) await queue.publish(bodyOf(id));
  await queue.flush();
  const machine = running.image(KILL);
  harmsTo(machine).cut(pathsOf(machine, "log").at(-1), 0);
  expect((await inspect(machine)).lost[0]).toEqual(lostIds(15, 15, true));
});

test("a log that cannot be trusted to its end still gives the blocks after the damage", async () => {
  const { machine, harm } = await stopped("kill", { acked: [] });
  harm.header(6);
  expect(await repair(machine)).toMatchObject({ messages: 8, lost: [lostIds(6, 6, true)] });
});

test("a missing log is no further damage if a damaged journal vouches for none of its bytes", async () => {
  const { machine, harm, logs } = await stopped("kill", { acked: [] });
  harm.journal("varq");
  harm.remove(logs[2]);
  expect((await inspect(machine)).damage).toHaveLength(1);
});

test("without the journal, an empty log does not prove the end of the one before", async () => {
  const { machine, harm, journal } = await stopped("kill");
  harm.remove(journal);
  machine.replaceFile(`${DIRECTORY}/99-00000000.log`, Buffer.alloc(0));
  expect(await inspect(machine)).toMatchObject({ damage: [{ file: "the journal" }], lost: [] });
});

test("a spare copy fills a hole in the middle of a packed file, in order", async () => {
  const { listed: machine, kept } = await compacted();
  harmsTo(machine).body(13, "packed");
  await repair(machine);
  expect(machine.log.filter(({ kind, error }) => kind === "remove" && error)).toEqual([]);
  expect((await inspect(machine)).segments.map(({ messages }) => messages)).toEqual([4, 1, 5, 2]);
  expect((await consumeCopy(machine)).ids).toEqual(kept);
});

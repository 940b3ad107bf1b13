import { basename } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { inspectQueue, repairQueue } from "../../impl/index.js";
import { DUPLICATES, damagedQueue, scenario, turnEventLoop } from "./support/format-damage.js";
import { consumeCopy, contentsOf, DIRECTORY, KILL, kindOf, stockedQueue } from "./support/stocked-queue.js";

// For a longer search: REPAIR_SEED=$RANDOM REPAIR_SCALE=50 npx vitest run repair
const seed = Number(process.env.REPAIR_SEED ?? 1);
const scale = Number(process.env.REPAIR_SCALE ?? 1);

const repair = (machine) => repairQueue(DIRECTORY, machine.spawn());
const inspect = (machine) => inspectQueue(DIRECTORY, machine.spawn());
const isChange = ({ kind }) => !/^(list|open|size|read|close|lock|unlock)$/.test(kind);
const names = (lost, id) => lost.some(({ first, last }) => first <= id && id <= last);

function expectSetAside(machine, before, { damage }) {
  for (const { file } of damage.filter(({ file }) => before.has(`${DIRECTORY}/${file}`))) {
    expect(machine.readFile(`${DIRECTORY}/set-aside/${file}`).equals(before.get(`${DIRECTORY}/${file}`))).toBe(true);
  }
}

test("a repair keeps every intact message, names the others, and destroys nothing", async () => {
  const reached = new Set();
  const property = fc.asyncProperty(scenario, async (plan) => {
    const { machine, bodies, owed, untouched, harmed, newestLog } = await damagedQueue(plan);
    const before = contentsOf(machine);
    const inspection = await inspect(machine);
    expect(machine.log.filter(isChange)).toEqual([]);
    const report = await repair(machine);
    const { lost, damage, journalWasDamaged } = report;
    expect({ lost, damage }).toEqual({ lost: inspection.lost, damage: inspection.damage });
    if (inspection.healthy) expect(machine.log.filter(isChange)).toEqual([]);
    expectSetAside(machine, before, report);
    for (const path of journalWasDamaged && plan.stop === "close" ? harmed : []) {
      const isCut = !before.has(path) || plan.damages.some(({ kind }) => kind === "truncate");
      if (kindOf(path) === "log" && !isCut)
        expect(report.setAside.map((file) => basename(file))).toContain(basename(path));
    }
    expect(await inspect(machine)).toMatchObject({ healthy: true, lost: [], messages: report.messages });

    if (!inspection.healthy) machine.crash({ by: "power", seed: plan.seed });
    const { found, ids, nextId } = await consumeCopy(machine);
    expect(ids).toHaveLength(report.messages);
    expect(ids.filter((id, at) => id <= ids[at - 1] || names(lost, id))).toEqual([]);
    expect(found.filter(({ id, body }) => !body?.equals(bodies.get(id)))).toEqual([]);
    if (!inspection.healthy) expect(nextId).toBeGreaterThan(Math.max(...bodies.keys()));

    // After an unclean stop, damage to the last write is a torn write to anyone who looks.
    const mayBeTorn = (id) => plan.stop !== "close" && harmed.includes(newestLog) && ids.every((kept) => kept < id);
    const missing = owed.filter((id) => !ids.includes(id) && !mayBeTorn(id));
    expect(missing.filter((id) => untouched.has(id))).toEqual([]);
    if (!harmed.some((path) => kindOf(path) === "journal")) {
      expect(missing.filter((id) => !names(lost, id))).toEqual([]);
      expect(ids.filter((id) => !owed.includes(id))).toEqual([]);
      const exact = lost.filter(({ exact }) => exact);
      expect([...bodies.keys()].filter((id) => names(exact, id) && !owed.includes(id))).toEqual([]);
    }

    reached.add(inspection.healthy ? "healthy" : journalWasDamaged ? "journal" : "messages");
    for (const { exact } of lost) reached.add(exact ? "exact ids" : "a range of ids");
    for (const { file } of damage) if (kindOf(file) === "packed") reached.add("packed");
    if (journalWasDamaged && inspection.messages > report.messages) reached.add("duplicates");
  });
  await fc.assert(property.afterEach(turnEventLoop), { seed, numRuns: 70 * scale, examples: DUPLICATES });
  expect([...reached].sort()).toEqual(
    ["a range of ids", "duplicates", "exact ids", "healthy", "journal", "messages", "packed"].sort(),
  );
});

test("a repair that is cut off at any disk operation is finished by the next, to the same end", async () => {
  let images = 0;
  const property = fc.asyncProperty(scenario, async (plan) => {
    const { machine } = await damagedQueue(plan);
    // All that a killed owner left is made durable, or each power loss would give a different queue to repair.
    machine.crash({ by: "power", seed: 0, survival: { sectors: "all", lengths: "all", names: "all" } });
    fc.pre(!(await inspect(machine)).healthy);
    const before = contentsOf(machine);
    const crashed = [];
    machine.watch((operation) => {
      // Until the first change, every crash leaves the same disk.
      if (crashed.length === 0 && !isChange(operation)) return;
      const seed = plan.seed + crashed.length;
      crashed.push(machine.image({ by: "power", seed }));
      // The new journal's name can land without those of the files that it lists, but one draw seldom finds that.
      for (let draw = 1; draw < 8 && operation.kind === "syncDirectory" && operation.path === DIRECTORY; draw++) {
        crashed.push(machine.image({ by: "power", seed: seed + 1000 * draw }));
      }
      if (isChange(operation)) crashed.push(machine.image({ by: "kill", seed }));
    });
    const report = await repair(machine);
    machine.watch(undefined);
    const { ids } = await consumeCopy(machine);
    const finished = machine.image({ by: "power", seed: plan.seed });
    expect(await inspect(finished)).toMatchObject({ healthy: true });

    for (const image of [...crashed, finished]) {
      await repair(image);
      expectSetAside(image, before, report);
      const reports = image.files().filter(({ path }) => basename(path).startsWith("repair-"));
      expect(reports.map(({ path }) => JSON.parse(image.readFile(path)).lost)).toContainEqual(report.lost);
      expect((await consumeCopy(image)).ids).toEqual(ids);
      images++;
    }
  });
  await fc.assert(property.afterEach(turnEventLoop), { seed, numRuns: 4 * scale, examples: DUPLICATES.slice(0, 1) });
  console.log(`repair: ${images} crash images`);
  expect(images).toBeGreaterThan(200);
});

test("the index files name a missing log's messages exactly, and leave out its transient neighbours", async () => {
  const { machine, queue, live } = await stockedQueue();
  await queue.close();
  const transient = [...live].filter(([, { persistent }]) => !persistent).map(([id]) => id);
  const { segments } = await inspect(machine);
  machine.replaceFile(`${DIRECTORY}/${segments.at(-2).file}`, undefined);
  const { lost } = await repair(machine);
  const { ids } = await consumeCopy(machine);
  expect(lost.filter(({ exact }) => !exact)).toEqual([]);
  expect(transient.some((id) => lost[0].first < id && id < lost.at(-1).last)).toBe(true);
  expect([...live.keys()].filter((id) => names(lost, id))).toEqual(
    [...live.keys()].filter((id) => !ids.includes(id) && !transient.includes(id)),
  );
});

test("a repair that finds the disk full says so, and leaves the queue to be repaired later", async () => {
  const { machine: running, live } = await stockedQueue();
  const machine = running.image(KILL);
  machine.replaceFile(machine.files().find(({ path }) => kindOf(path) === "journal").path, undefined);
  machine.arm({ kind: "full", roomBytes: 100 });
  await expect(repair(machine)).rejects.toMatchObject({ code: "FULL" });
  machine.heal();
  await repair(machine);
  const persistent = [...live].filter(([, { persistent }]) => persistent).map(([id]) => id);
  expect((await consumeCopy(machine)).ids).toEqual(expect.arrayContaining(persistent));
});

// A repair on a disk that is nearly full, or that fails, must not make matters worse.
import { expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { Draw } from "../disk/draw.js";
import type { SimulatedMachine } from "../disk/index.js";
import { bySource, importText, peek } from "./support/on-call.js";
import { failure, simulatedQueue } from "./support/queues.js";
import { bodyOf, harmsTo, pathsOf, repair, stopped } from "./support/small-queue.js";
import { DIRECTORY, KILL } from "./support/stocked-queue.js";

// For every room and every call: REPAIR_SCALE=80 npx vitest run repair-full-disk
const seed = Number(process.env.REPAIR_SEED ?? 1);
const scale = Number(process.env.REPAIR_SCALE ?? 1);

const SECTOR_BYTES = 512;
const AMPLE_SECTORS = 64;
const open = (machine) => openQueue(DIRECTORY, { disk: machine.spawn(), segmentBytes: 1024 });
const journalOf = (machine) => pathsOf(machine, "journal")[0];
const messagesIn = (machine) =>
  bySource(async (from) => (await peek(machine, from)).map(({ id, body }) => `${id} ${body}`).join());

/** It has logs, a packed file and gaps between acks, and was killed when burials had filled its journal and the disk. */
async function crampedQueue() {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 1024, onError: () => {} });
  for (let id = 0; id < 60; id++) await queue.publish(bodyOf(id, 60));
  await queue.fetchBatch(Infinity);
  queue.ack([...Array(35).keys()].filter((id) => id % 3 !== 1));
  await queue.bury(35, { reason: "r".repeat(700) });
  await queue.flush();
  await machine.idle();
  machine.arm({ kind: "full" });
  let isFull = false;
  for (let id = 36; !isFull; id++) {
    const buried = queue.bury(id, { reason: `${id}`.repeat(90) }).then(() => queue.flush());
    isFull = await machine.settle(buried.catch((error) => expect(error).toEqual(failure("FULL")) ?? true));
  }
  const stopped = machine.image(KILL);
  stopped.heal();
  return stopped;
}

const DAMAGES = {
  "a damaged log": (harm) => harm.body(55),
  "a damaged packed file": (harm) => harm.body(4, "packed"),
  "a damaged log and no reserve": (harm) => [harm.body(55), harm.remove(`${DIRECTORY}/varq.reserve`)],
  "a damaged journal": (harm) => harm.journal("nextId"),
  "a journal that is cut short": (harm, machine) => harm.cut(journalOf(machine), 0),
  "no journal": (harm, machine) => harm.remove(journalOf(machine)),
};

/** Acks one message at a time at first, since acking them all at once would only shorten the journal. */
async function expectDrainsWithNoRoom(repaired) {
  const machine = repaired.image(KILL);
  machine.arm({ kind: "full" });
  const queue = await open(machine);
  queue.ack((await queue.fetch()).id);
  await queue.flush();
  queue.ack((await queue.fetchBatch(Infinity)).map(({ id }) => id));
  await queue.close();
  expect(await peek(machine)).toEqual([]);
}

const cramped = await crampedQueue();

test.each(Object.keys(DAMAGES))(
  "with %s, a repair gives back its space or leaves a queue that drains",
  async (name) => {
    const damaged = cramped.image(KILL);
    DAMAGES[name](harmsTo(damaged), damaged);
    const undisturbed = damaged.image(KILL);
    const { lost } = await repair(undisturbed);
    const calls = undisturbed.log.map(({ kind }) => kind);
    const expected = await messagesIn(undisturbed);

    /** Gives whether the repair succeeded. */
    async function tryWith(fault) {
      const machine = damaged.image(KILL);
      machine.arm(fault);
      const { error } = await repair(machine).catch((error) => ({ error }));
      machine.heal();
      const context = `${JSON.stringify(fault)} ${error}`;
      expect(machine.handles(), context).toEqual([]);
      const isCommitted = pathsOf(machine, "journal").some((path) => path !== journalOf(damaged));
      if (error !== undefined) {
        const [code, cause] = fault.kind === "full" ? ["FULL", "ENOSPC"] : ["IO", "EIO"];
        expect(error, context).toEqual(failure(code, cause));
        if (isCommitted) expect(error, context).toEqual(failure(code, "may have been repaired", "set-aside/repair-"));
        else expect(machine.files(), context).toEqual(damaged.files());
      }
      if (isCommitted) await expect(expectDrainsWithNoRoom(machine), context).resolves.toBeUndefined();
      if (error !== undefined) expect((await repair(machine)).lost, context).toEqual(isCommitted ? [] : lost);
      expect(await messagesIn(machine), context).toEqual(expected);
      return error === undefined;
    }

    // The least room that is enough leaves the least for the queue, so the search ends there.
    const tryRoom = (sectors) =>
      tryWith({ kind: "full", roomBytes: sectors * SECTOR_BYTES, refusesWhole: sectors % 2 > 0 });
    let [tooFew, enough] = [0, AMPLE_SECTORS];
    while (enough - tooFew > 1) {
      const sectors = (tooFew + enough) >> 1;
      if (await tryRoom(sectors)) enough = sectors;
      else tooFew = sectors;
    }
    expect([tooFew > 0, enough < AMPLE_SECTORS]).toEqual([true, true]);

    const draw = new Draw(seed + name.length);
    const isTried = () => draw.chance(scale / 80);
    for (let sectors = 0; sectors < AMPLE_SECTORS; sectors++) if (isTried()) await tryRoom(sectors);
    // The calls on either side of the commit are always tried.
    const commit = undisturbed.log.findIndex(({ kind, path }) => kind === "rename" && path.endsWith("varq.reserve"));
    for (const after of calls.keys()) {
      if (isTried() || after === commit || after === commit + 1) await tryWith({ kind: "failedCall", after });
    }
  },
);

test("a failed repair keeps what an interrupted one had set aside", async () => {
  const damaged = cramped.image(KILL);
  harmsTo(damaged).body(55);
  let machine: SimulatedMachine | undefined;
  damaged.watch(({ kind, path }) => {
    if (kind === "write" && path.endsWith("varq.reserve")) machine ??= damaged.image(KILL);
  });
  await repair(damaged);
  const before = machine.files();
  expect(before.filter(({ path }) => path.includes("set-aside"))).toHaveLength(2);
  const leftovers = [pathsOf(machine, "packed").at(-1), ...pathsOf(machine, "spare")];
  machine.watch(({ kind, path }) => kind === "open" && path.endsWith(".spare") && machine.arm({ kind: "failedWrite" }));
  await expect(repair(machine)).rejects.toEqual(failure("IO"));
  expect(machine.files()).toEqual(before.filter(({ path }) => !leftovers.includes(path)));
});

test.each(Object.keys(DAMAGES))("with %s, a repair that follows a killed one needs no more room", async (name) => {
  const damaged = cramped.image(KILL);
  DAMAGES[name](harmsTo(damaged), damaged);
  const withRoom = (sectors) => {
    const machine = damaged.image(KILL);
    machine.arm({ kind: "full", roomBytes: sectors * SECTOR_BYTES });
    return machine;
  };
  let sectors = 0;
  while (!(await repair(withRoom(sectors)).catch(() => false))) expect(++sectors).toBeLessThan(AMPLE_SECTORS);

  const undisturbed = withRoom(sectors);
  const killed = new Map<string, SimulatedMachine>();
  undisturbed.watch(({ kind, path }) => {
    if (!["write", "sync", "rename", "syncDirectory"].includes(kind)) return;
    const machine = undisturbed.image(KILL);
    const isCommitted = pathsOf(machine, "journal").some((journal) => journal !== journalOf(damaged));
    if (!isCommitted) killed.set(`killed at call ${undisturbed.log.length}, ${kind} ${path}`, machine);
  });
  const { lost } = await repair(undisturbed);
  const expected = await messagesIn(undisturbed);
  expect(killed.size).toBeGreaterThan(0);
  for (const [context, machine] of killed) {
    await expect(repair(machine), context).resolves.toMatchObject({ lost });
    expect(await messagesIn(machine), context).toEqual(expected);
  }
});

test("without the journal, a packed file that ends in bad bytes is set aside, and not deleted", async () => {
  const { machine: damaged, harm, journal } = await stopped("close", { acked: [] });
  harm.body(4);
  harm.remove(journal);
  let machine: SimulatedMachine | undefined;
  damaged.watch(({ kind, path }) => {
    if (kind === "sync" && path.endsWith(".packed")) machine ??= damaged.image(KILL);
  });
  await repair(damaged);
  const [copy] = pathsOf(machine, "packed");
  harmsTo(machine).header(5, "packed");
  expect((await repair(machine)).setAside).toContain(copy.replace(DIRECTORY, `${DIRECTORY}/set-aside`));
});

test("a file in set-aside that differs from the damaged one gives way, under an unused name", async () => {
  const { machine, harm, logs } = await stopped("close");
  harm.body(5);
  const bytes = machine.readFile(logs[1]);
  const copy = logs[1].replace(DIRECTORY, `${DIRECTORY}/set-aside`);
  const [older, oldest] = [Buffer.alloc(bytes.length), Buffer.from("oldest")];
  machine.replaceFile(copy, older);
  machine.replaceFile(`${copy}.1`, oldest);
  await repair(machine);
  expect(["", ".1", ".2"].map((ending) => machine.readFile(copy + ending))).toEqual([bytes, oldest, older]);
});

test("a repair that fails after moving an earlier copy out of its way keeps that copy, and not its own", async () => {
  const { machine, harm, logs } = await stopped("close");
  harm.body(5);
  const copy = logs[1].replace(DIRECTORY, `${DIRECTORY}/set-aside`);
  machine.replaceFile(copy, Buffer.from("earlier"));
  machine.watch(({ path }) => path.endsWith(".spare") && machine.arm({ kind: "failedWrite" }));
  await expect(repair(machine)).rejects.toEqual(failure("IO"));
  expect(machine.files().filter(({ path }) => path.startsWith(copy))).toEqual([{ path: `${copy}.1`, bytes: 7 }]);
});

test("a repair first frees the room that a killed import took", async () => {
  const { machine: before, harm } = await stopped("close");
  harm.body(5);
  let machine: SimulatedMachine | undefined;
  before.watch(({ kind, path }) => {
    if (kind === "sync" && path.endsWith(".incoming")) machine ??= before.image(KILL);
  });
  await importText(before, JSON.stringify({ body: bodyOf(9, AMPLE_SECTORS * SECTOR_BYTES) }));
  machine.arm({ kind: "full" });
  expect(await repair(machine)).toMatchObject({ messages: 6 });
});

// What an open makes of files that a stop, or damage, left in an unusual state.
import { describe, expect, test, vi } from "vitest";
import { HEADER_BYTES } from "../../../impl/format/frame.js";
import { IdRanges } from "../../../impl/format/id-ranges.js";
import { encodeChange, PREAMBLE } from "../../../impl/format/journal.js";
import { openQueue } from "../../../impl/index.js";
import { SimulatedMachine } from "../../disk/index.js";
import { consumeCopy, DIRECTORY } from "../support/damaged-queue.js";
import { bodies, bytesOf, idsOf, KIB, operationsOf } from "../support/economy.js";
import { framesOf, reseal } from "../support/forgery.js";
import { failure, simulatedQueue } from "../support/queues.js";
import { BLOCK, bodyOf, harmsTo, inspect, lostIds, pathsOf, repair, stopped } from "../support/small-queue.js";
import { KILL, kindOf } from "../support/stocked-queue.js";

/** Appends a frame with right checksums to a journal. */
function withChange(json) {
  return (content, salt) => {
    const { offset, length } = framesOf(content, salt, PREAMBLE.length).at(-1);
    const end = offset + length;
    const header = encodeChange({ dead: new IdRanges() }, salt, end).subarray(0, HEADER_BYTES);
    const forged = Buffer.concat([content.subarray(0, end), header, Buffer.from(json)]);
    forged.writeUInt32LE(HEADER_BYTES + json.length, end + 8);
    reseal(forged, end, salt);
    return forged;
  };
}

describe("a journal", () => {
  test("is believed if a change makes sense", async () => {
    const { machine, harm, journal } = await stopped("close");
    harm.forge(journal, withChange('{"dead":[1,2]}'));
    expect((await consumeCopy(machine)).ids).toEqual([3, 5, 6, 7, 8]);
  });

  test.each(['{"dead":[1]}', '{"dead":[1,-1]}', '{"dead":[],"put":[["notes.txt",0,0,0]]}', "{"])(
    "is refused for the change %s, which a repair passes over",
    async (json) => {
      const { machine, harm, journal, open } = await stopped("close");
      harm.forge(journal, withChange(json));
      await expect(open()).rejects.toEqual(failure("CORRUPT", "a change that makes no sense"));
      expect(await repair(machine)).toMatchObject({ journalWasDamaged: true, messages: 7, lost: [] });
    },
  );

  test("is refused if its only frame is damaged, or if its first line does not come first", async () => {
    const { harm, journal, open, machine } = await stopped("close");
    const whole = machine.readFile(journal);
    harm.journal("dead");
    await expect(open()).rejects.toEqual(failure("CORRUPT", `is damaged at byte ${PREAMBLE.length},`));
    machine.replaceFile(journal, Buffer.concat([Buffer.from(" "), whole]));
    await expect(open()).rejects.toEqual(failure("CORRUPT", "its first line"));
  });

  test("that is damaged does not hide that the queue is in use", async () => {
    const { machine, harm, open } = await stopped("close");
    const disk = machine.spawn();
    harm.remove(`${DIRECTORY}/varq.lock`);
    harm.journal("varq");
    vi.spyOn(disk, "lock").mockResolvedValueOnce(undefined);
    await expect(openQueue(DIRECTORY, { disk })).rejects.toEqual(failure("LOCKED"));
    await expect(open()).rejects.toEqual(failure("CORRUPT"));
  });

  test("is read once by an open", async () => {
    const { machine, journal, open } = await stopped("close");
    const { reads } = await operationsOf(machine, open);
    expect(reads.filter(({ path, position }) => path === journal && position === 0)).toHaveLength(1);
  });
});

test("a directory of other files is refused with advice", async () => {
  const machine = new SimulatedMachine();
  machine.replaceFile(`${DIRECTORY}/notes.txt`, Buffer.alloc(0));
  const refusal = failure("NOT_A_QUEUE", '"notes.txt"', "a directory of its own");
  await expect(openQueue(DIRECTORY, { disk: machine.spawn() })).rejects.toEqual(refusal);
});

describe("the newest log's end", () => {
  test("is proven by a last block whose header alone arrived", async () => {
    const { harm, logs, open, machine } = await stopped("kill", { acked: [] });
    harm.cut(logs[2], 2 * BLOCK + HEADER_BYTES);
    harm.body(7);
    const queue = await open();
    expect(queue.stats().ready).toBe(8);
    await queue.close();
    expect((await inspect(machine)).lost).toEqual([lostIds(7, 7, true)]);
  });

  test("is not rewritten from a read that came up short", async () => {
    const { machine, logs } = await stopped("kill", { acked: [] });
    let reads = 0;
    machine.watch(({ kind, path, position, bytes }) => {
      if (kind !== "read" || path !== logs[2] || position !== 2 * BLOCK || bytes !== BLOCK) return;
      if (++reads === 2) harmsTo(machine).cut(path, 2 * BLOCK + 1);
    });
    await expect(openQueue(DIRECTORY, { disk: machine.spawn() })).rejects.toEqual(failure("CORRUPT", ".log shrank"));
  });
});

describe("after a kill that came before upkeep", () => {
  const segmentBytes = 4 * KIB;

  /** The acks are durable, and no file has been deleted or packed for them. */
  async function killedAfterAcks(isAcked) {
    const { queue, machine, open } = await simulatedQueue({ segmentBytes });
    for (let id = 0; id < 100; id++) await queue.publish(bodyOf(id));
    await queue.flush();
    const ids = idsOf(await queue.fetchBatch(100));
    const [journal] = pathsOf(machine, "journal");
    const image = machine.image(KILL);
    const dead = new IdRanges(ids.filter(isAcked).flatMap((id) => [id, id + 1])).toBounds();
    const distances = dead.map((bound, at) => bound - (dead[at - 1] ?? 0));
    harmsTo(image).forge(journal, withChange(JSON.stringify({ dead: distances })));
    return { machine: image, open: () => open(image), kept: ids.filter((id) => !isAcked(id)) };
  }

  test("a log with nothing alive may be missing, but not the newest", async () => {
    const { machine, open, kept } = await killedAfterAcks((id) => id < 30);
    harmsTo(machine).remove(pathsOf(machine, "log")[0]);
    expect((await consumeCopy(machine)).ids).toEqual(kept);
    harmsTo(machine).remove(pathsOf(machine, "log").at(-1));
    await expect(open()).rejects.toEqual(failure("CORRUPT", "is missing"));
  });

  test("an open packs the sparse logs, leaves the dense, and reads no body of those whole or dead", async () => {
    // Twelve to a file: one whole, one dead, one dense, four sparse.
    const isAcked = (id) => (id >= 12 && id <= 24) || (id >= 36 && id < 84 && id % 12 !== 3);
    const { machine, open, kept } = await killedAfterAcks(isAcked);
    const logs = pathsOf(machine, "log");
    const { reads, result: queue } = await operationsOf(machine, open);
    expect(pathsOf(machine, "log")).toEqual([logs[0], logs[2], ...logs.slice(7)]);
    expect(pathsOf(machine, "packed").map((path) => machine.readFile(path).length)).toEqual([4 * BLOCK]);
    const bytesRead = (log) => bytesOf(reads.filter(({ path }) => path === log));
    expect([bytesRead(logs[0]), bytesRead(logs[1])]).toEqual([12 * BLOCK, 0]);
    expect(idsOf(await queue.fetchBatch(100))).toEqual(kept);
  });

  test("an open packs around a log whose live message is damaged", async () => {
    const { machine, open } = await killedAfterAcks((id) => id < 84 && id % 12 !== 3);
    const logs = pathsOf(machine, "log");
    harmsTo(machine).body(27);
    await open();
    expect(pathsOf(machine, "log")).toEqual([logs[2], ...logs.slice(7)]);
  });
});

test("an open deletes each leftover once, and scratch files before it needs room", async () => {
  const { queue, machine, open } = await simulatedQueue({ memoryLimit: 0, pageEntries: 2 });
  await queue.publishBatch(bodies(20, 10), { persistent: false });
  await queue.flush();
  const scratch = [...pathsOf(machine, "spill"), ...pathsOf(machine, "pages")];
  expect(new Set(scratch.map(kindOf))).toEqual(new Set(["spill", "pages"]));
  machine.crash(KILL);
  const { log } = await operationsOf(machine, open);
  const changes = log.filter(({ kind }) => kind === "remove" || kind === "write");
  expect(
    changes
      .slice(0, scratch.length)
      .map(({ path }) => path)
      .sort(),
  ).toEqual(scratch.sort());
  expect(changes.filter(({ error }) => error)).toEqual([]);
});

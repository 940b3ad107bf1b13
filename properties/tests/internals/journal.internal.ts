// What the journal is told, how much room it keeps, and what it does when there is none.
import { describe, expect, test } from "vitest";
import { IdRanges } from "../../../impl/format/id-ranges.js";
import { JournalFile } from "../../../impl/store/journal/journal-file.js";
import { emptyState } from "../../../impl/format/journal.js";
import { Ledger } from "../../../impl/store/journal/liveness.js";
import { SimulatedMachine } from "../../disk/index.js";
import { bodies, idsOf, KIB, operationsOf, TRANSIENT } from "../support/economy.js";
import { dissectedQueue, newDirectory, on } from "../support/parts.js";
import { failure } from "../support/queues.js";

const sizesOf = (machine) =>
  machine
    .files()
    .filter(({ path }) => /journal|reserve/.test(path))
    .map(({ bytes }) => bytes);
const gaps = (count) => ({ dead: new IdRanges(Array.from({ length: 2 * count }, (_, at) => at)) });

describe("the ledger", () => {
  const ledgerOf = (held, recovered) =>
    new Ledger({ ...emptyState(), ...gaps(recovered) }, { count: held, persistentIds: () => [] });
  const persistent = (...ids) => ids.map((id) => ({ id, persistent: true }));

  test("has nothing to tell until a persistent message is acked, and then tells only that", () => {
    const ledger = ledgerOf(9, 0);
    ledger.ack([{ id: 9, persistent: false }]);
    expect(ledger.changed).toBe(false);
    ledger.ack([...persistent(1, 2), { id: 3, persistent: false }, ...persistent(4, 6)]);
    expect(ledger.takeChange()).toEqual({ dead: new IdRanges([1, 3, 4, 5, 6, 7]) });
    expect(ledger.changed).toBe(false);
  });

  test("keeps no longer a list of acks than it would take to say what is alive", () => {
    const ledger = ledgerOf(3, 2);
    ledger.ack(persistent(10, 12, 14, 16, 18, 20));
    expect(ledger.acked).toHaveLength(12);
    for (const id of [22, 24]) ledger.ack(persistent(id));
    expect([ledger.acked, ledger.changed]).toEqual([[], true]);
    ledger.headId = () => 25;
    expect(ledger.takeChange().dead).toEqual(new IdRanges([0, 25]));
  });

  test("reserves a batch's ids on top of its margin", () => {
    const ledger = ledgerOf(0, 0);
    ledger.reserve(2 ** 30)();
    expect(ledger.reservedBelow).toBeGreaterThan(2 ** 30);
  });
});

describe("the journal's two files", () => {
  async function started() {
    const machine = new SimulatedMachine();
    const file = new JournalFile(newDirectory(machine), KIB, []);
    const first = await operationsOf(machine, () => file.checkpoint(gaps(0)));
    const checkpoint = (count) => operationsOf(machine, () => file.checkpoint(gaps(count)));
    return { machine, file, checkpoint, first };
  }

  test("are durable from the first checkpoint", async () => {
    const { machine, file } = await started();
    expect(file.isCramped).toBe(false);
    for (let seed = 0; seed < 8; seed++) expect(sizesOf(machine.image({ by: "power", seed }))).toEqual([512, 512]);
  });

  test("swap with one write and two syncs, and are resized only as the state is", async () => {
    const { machine, checkpoint } = await started();
    const kinds = (await checkpoint(1)).log.map(({ kind }) => kind).filter((kind) => !/open|close|rename/.test(kind));
    expect(kinds).toEqual(["write", "syncDirectory", "syncDirectory"]);
    await checkpoint(500);
    for (const bytes of sizesOf(machine)) expect(Math.round(bytes / 100)).toBe(31);
    await checkpoint(0);
    expect(sizesOf(machine)).toEqual([512, 512]);
  });

  test("on a full disk take a state that fits with room for the next open, and no larger one", async () => {
    const { machine, file, checkpoint } = await started();
    file.keepRoomForNextOpen();
    machine.arm({ kind: "full" });
    await checkpoint(85);
    expect([file.isCramped, sizesOf(machine)]).toEqual([true, [512, 512]]);
    await expect(checkpoint(105)).rejects.toMatchObject({ code: "ENOSPC" });
  });

  test("take no change that the smaller could not hold", async () => {
    const { machine, file, checkpoint } = await started();
    machine.arm({ kind: "full", roomBytes: 512 });
    await checkpoint(110);
    expect(new Set(sizesOf(machine)).size).toBe(2);
    expect(await file.append(gaps(10))).toBe(false);
  });

  test("do not make the reserve anew when it merely fails to open", async () => {
    const { machine, checkpoint } = await started();
    machine.arm({ kind: "tooManyFiles" });
    await expect(checkpoint(0)).rejects.toMatchObject({ code: "EMFILE" });
  });
});

describe("a queue's journal", () => {
  /** Every second message is unacked, so the state is large. */
  async function gapped(count) {
    const opened = await dissectedQueue({ segmentBytes: KIB });
    const { queue } = opened;
    await queue.publishBatch(bodies(count, 0));
    const ids = idsOf(await queue.fetchBatch(count));
    const ack = (some) =>
      operationsOf(opened.machine, async () => {
        queue.ack(some);
        await queue.flush();
      });
    return { ...opened, ack, odd: ids.filter((id) => id % 2 === 1), even: ids.filter((id) => id % 2 === 0) };
  }
  const isCheckpoint = ({ log }) => log.some(({ kind }) => kind === "rename");

  test("has room for many changes by default", async () => {
    expect(sizesOf((await dissectedQueue()).machine)).toEqual([128 * KIB, 128 * KIB]);
  });

  test("is rewritten when its state has halved, and not before", async () => {
    const { queue, machine, ack, odd, even } = await gapped(400);
    await ack(odd);
    const [grown] = sizesOf(machine);
    expect(isCheckpoint(await ack(even.splice(0, 10)))).toBe(false);
    // A purge says what is left, so its change is small enough to append.
    await queue.requeue(even.slice(10));
    await queue.purge();
    expect(sizesOf(machine)[0]).toBeLessThan(0.7 * grown);
  });

  test("is not rewritten to shrink when it is at its least", async () => {
    const { parts, ack, odd, even } = await gapped(12);
    await parts.journal.checkpoint();
    const { log } = await ack([...odd, ...even.slice(2)]);
    expect(log.filter(on("journal", "write"))).toHaveLength(1);
    expect(isCheckpoint({ log })).toBe(false);
  });

  test("names no files in a change that only acks", async () => {
    const { ack } = await gapped(12);
    expect((await ack([1])).writes).toMatchObject([{ bytes: 32 + '{"dead":[1,1]}'.length }]);
  });

  test("that is cramped keeps its room for acks, and lists new logs once it can grow", async () => {
    const { machine, parts, ack, odd } = await gapped(120);
    await ack([]);
    machine.arm({ kind: "full" });
    await ack(odd);
    await parts.journal.checkpoint();
    const listNewLog = () => parts.journal.listNewLog(parts.directory.newName("log"), 120);
    await expect(listNewLog()).rejects.toEqual(failure("FULL", "no room for a longer journal"));
    machine.heal();
    await listNewLog();
  });

  test("is left alone once a sync has failed", async () => {
    const { queue, machine, parts } = await gapped(2);
    machine.arm({ kind: "failedSync" });
    await queue.publish("a").catch(() => {});
    queue.ack(0);
    const { log, result } = await operationsOf(machine, () => parts.journal.commit().catch((error) => error));
    expect([log, result]).toEqual([[], parts.health.fatal]);
  });

  test("does not try a checkpoint twice for want of descriptors", async () => {
    const { machine, parts } = await dissectedQueue();
    machine.arm({ kind: "tooManyFiles" });
    await expect(parts.journal.checkpoint()).rejects.toEqual(failure("IO", "EMFILE"));
  });

  test("refuses publishes past the ids that it could reserve, and reports why", async () => {
    const { queue, machine, parts, heard } = await dissectedQueue();
    parts.ledger.nextId = parts.ledger.reservedBelow - 2;
    machine.arm({ kind: "tooManyFiles", times: Infinity });
    await parts.journal.file.close();
    await queue.publishBatch(["a", "b"], TRANSIENT);
    await expect(queue.publish("c", TRANSIENT)).rejects.toEqual(failure("FULL", "No more ids"));
    expect(heard).toEqual([failure("IO", "EMFILE")]);
  });
});

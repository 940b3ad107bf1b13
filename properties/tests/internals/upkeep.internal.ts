// The work that no call owns: when it runs, how much waste it lets be, and what it says of failures.
import { describe, expect, test, vi } from "vitest";
import { bodies, idsOf, KIB, MIB, operationsOf, TRANSIENT } from "../support/economy.js";
import { at, dissectedQueue, errorWith, on } from "../support/parts.js";
import { failure } from "../support/queues.js";
import { pathsOf } from "../support/small-queue.js";

const timersOf = (parts) => vi.spyOn(parts.settings.disk, "after");

describe("the timer", () => {
  test("is not set by the ack of a transient message that never left RAM", async () => {
    const { queue, parts } = await dissectedQueue();
    const after = timersOf(parts);
    await queue.publish("a", TRANSIENT);
    queue.ack((await queue.fetch()).id);
    expect(after).not.toHaveBeenCalled();
  });

  test("keeps spare chunks while publishes go on, then gives them back and stops", async () => {
    const { queue, machine, parts } = await dissectedQueue({ memoryLimit: 4 * MIB });
    await queue.publishBatch(bodies(100, 4 * KIB));
    queue.ack(idsOf(await queue.fetchBatch(100)));
    const after = timersOf(parts);
    await machine.idle(60);
    expect(parts.pool.hasSurplus).toBe(true);
    await machine.idle(1000);
    expect([parts.pool.hasSurplus, after.mock.calls.length]).toEqual([false, 1]);
  });

  test("is not set again when there are no spare chunks", async () => {
    const { queue, machine, parts } = await dissectedQueue();
    await queue.publish("a");
    queue.ack((await queue.fetch()).id);
    const after = timersOf(parts);
    await machine.idle(1000);
    expect(after).not.toHaveBeenCalled();
  });

  test("queues one pass behind a long one, however often it fires", async () => {
    const { machine, parts } = await dissectedQueue();
    let finish = () => {};
    const commit = vi.spyOn(parts.catalog, "commit");
    commit.mockReturnValueOnce(
      new Promise((resolve) => {
        finish = resolve;
      }),
    );
    for (let round = 0; round < 5; round++) {
      parts.upkeep.schedule();
      await machine.idle(60);
    }
    finish();
    await machine.idle(60);
    expect(commit).toHaveBeenCalledTimes(2);
  });
});

describe("a failure in the background", () => {
  test("is reported once while it lasts, and again if it returns", async () => {
    const { machine, parts, heard } = await dissectedQueue();
    const commit = vi.spyOn(parts.catalog, "commit");
    const reports = [];
    for (const fails of [true, true, false, true]) {
      if (fails) commit.mockRejectedValueOnce(errorWith("EMFILE"));
      parts.upkeep.schedule();
      await machine.idle(60);
      reports.push(heard.length);
    }
    expect(reports).toEqual([1, 1, 1, 2]);
  });

  async function unableToAck(kind) {
    const opened = await dissectedQueue();
    const { queue, machine, parts } = opened;
    await queue.publishBatch(bodies(20, 1));
    await queue.fetchBatch(20);
    await parts.journal.file.close();
    machine.arm({ kind, times: Infinity });
    const after = timersOf(parts);
    return { ...opened, retries: () => after.mock.calls.filter(([ms]) => ms === 100).length };
  }

  test("has one retry waiting, however many acks meet it", async () => {
    const { queue, machine, retries } = await unableToAck("tooManyFiles");
    for (let id = 0; id < 20; id++) {
      queue.ack(id);
      await machine.idle(50);
    }
    expect(retries()).toBeGreaterThanOrEqual(5);
    expect(retries()).toBeLessThanOrEqual(10);
  });

  test("is not retried if it was a sync, and a close then writes nothing", async () => {
    const { queue, machine, retries } = await unableToAck("failedSync");
    queue.ack(0);
    await machine.idle(1000);
    const { log, result } = await operationsOf(machine, () => queue.close().catch((error) => error));
    expect([retries(), result]).toEqual([0, failure("IO")]);
    expect(log.filter(({ kind }) => kind !== "close" && kind !== "unlock")).toEqual([]);
  });
});

describe("waste", () => {
  const segmentBytes = 4 * KIB;

  /** Twelve messages to a file, of which `keptIn` says how many stay unacked. The last file is still open. */
  async function logsWith(keptIn) {
    const opened = await dissectedQueue({ segmentBytes });
    const { queue, machine } = opened;
    const count = 12 * keptIn.length;
    for (const body of bodies(count, 280)) await queue.publish(body);
    const logs = pathsOf(machine, "log");
    queue.ack(idsOf(await queue.fetchBatch(count)).filter((id) => id % 12 >= keptIn[Math.floor(id / 12)]));
    const standing = () => pathsOf(machine, "log").map((path) => logs.indexOf(path));
    const packed = () => pathsOf(machine, "packed").map((path) => machine.readFile(path).length);
    return { ...opened, standing, packed };
  }

  test("of two files is let be in the background, but not by a flush", async () => {
    const { queue, machine, standing } = await logsWith([1, 1, 12]);
    await machine.idle(1000);
    expect(standing()).toEqual([0, 1, 2]);
    await queue.flush();
    expect(standing()).toEqual([2]);
  });

  test("of a third of a file is let be by a flush, unless a write has stalled", async () => {
    const { queue, parts, standing } = await logsWith([5, 12]);
    await queue.flush();
    expect(standing()).toEqual([0, 1]);
    parts.indexOutput.stalled = errorWith("ENOSPC");
    await queue.flush();
    expect(standing()).toEqual([1]);
  });

  test.each([
    [1, []],
    [12, [0]],
  ])("in the open file, with %i messages left, is packed only to make room", async (kept, left) => {
    const { queue, parts, standing } = await logsWith([kept]);
    await queue.flush();
    expect(standing()).toEqual([0]);
    await parts.upkeep.reclaimAll();
    expect([standing(), parts.log.writer.file === undefined]).toEqual([left, kept === 1]);
  });

  test("is packed into files of a segment at most", async () => {
    const { queue, packed } = await logsWith([4, 4, 4, 4, 4, 4, 12]);
    await queue.flush();
    expect(packed().map((bytes) => Math.round(bytes / 290))).toEqual([12, 12]);
  });

  test("takes a small neighbour along, but a small file alone is not copied again", async () => {
    const { queue, machine, parts, packed } = await logsWith([1, 1, 12, 12, 1, 1, 12]);
    await queue.flush();
    const [, second] = pathsOf(machine, "packed");
    queue.ack(Array.from({ length: 11 }, (_, at) => 24 + at));
    await parts.upkeep.reclaimAll();
    expect(packed()).toEqual([2 * 316, 3 * 316]);
    expect(pathsOf(machine, "packed")).toContain(second);
  });

  test("in a full file goes, though no later publish has left that", async () => {
    const { queue, machine } = await dissectedQueue({ segmentBytes });
    await queue.publish(Buffer.alloc(segmentBytes - 36));
    queue.ack((await queue.fetch()).id);
    await queue.flush();
    expect(pathsOf(machine, "log")).toEqual([]);
  });

  test("leaves no file if its last messages are acked before their copy begins", async () => {
    const { queue, machine, parts } = await logsWith([1, 1, 12]);
    at(machine, on("log", "read"), () => queue.ack([0, 12]));
    await queue.flush();
    expect([pathsOf(machine, "packed"), parts.directory.files.size]).toEqual([[], 1]);
  });

  test("may be acked while it is copied", async () => {
    const { queue, machine, packed } = await logsWith([1, 1, 12]);
    at(machine, on("packed", "sync"), () => queue.ack(0));
    await queue.flush();
    expect(packed()).toEqual([2 * 316]);
  });

  test("in a file whose publish is unconfirmed stays until that is written", async () => {
    const { queue, machine, parts } = await dissectedQueue({ segmentBytes });
    const publishing = queue.publishBatch(bodies(3, 3000));
    queue.ack(idsOf(await queue.fetchBatch(3)));
    await Promise.all([parts.upkeep.reclaimAll(), publishing]);
    expect(machine.log.filter(on("log", "write"))).toHaveLength(3);
  });

  test("in a spill file goes without a word to the journal", async () => {
    const { queue, machine } = await dissectedQueue({ segmentBytes, memoryLimit: 0 });
    await queue.publish("held", TRANSIENT);
    await queue.flush();
    queue.ack((await queue.fetch()).id);
    const { log } = await operationsOf(machine, () => queue.flush());
    expect(log.map(({ kind }) => kind)).toEqual(["close", "remove"]);
  });
});

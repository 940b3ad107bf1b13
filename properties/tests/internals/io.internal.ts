// What the engine's fast paths are for, counted at the disk. The bounds are loose, so that tuning does not trip them.
import { describe, expect, test, vi } from "vitest";
import { openQueue } from "../../../impl/index.js";
import { SimulatedMachine } from "../../disk/index.js";
import { bodies, bytesOf, idsOf, KIB, MIB, operationsOf, TRANSIENT } from "../support/economy.js";
import { failure, simulatedQueue } from "../support/queues.js";

/** A queue whose messages are all on disk, in q3, under a limit that leaves room to read ahead. */
async function pagedOut(count, size, options, publishOptions) {
  const opened = await simulatedQueue(options);
  const { queue } = opened;
  await queue.publishBatch(bodies(count, size), publishOptions);
  await queue.setMemoryLimit(0);
  await queue.setMemoryLimit(64 * MIB);
  await queue.flush();
  return opened;
}

describe("read-ahead", () => {
  const readAheadBytes = 128 * KIB;

  describe.each([true, false])("with persistent: %s", (persistent) => {
    test.each([1, 1000])("drains in few reads, of each byte once, %i at a time", async (max) => {
      const { queue, machine } = await pagedOut(500, 1000, { readAheadBytes }, { persistent });
      const atRest = queue.stats().memoryBytes;
      const { reads } = await operationsOf(machine, async () => {
        while (queue.stats().ready > 0) {
          queue.ack(idsOf(await queue.fetchBatch(max)));
          expect(queue.stats().memoryBytes).toBeLessThanOrEqual(atRest + readAheadBytes);
        }
      });
      expect(reads.length).toBeLessThan(40);
      expect(bytesOf(reads)).toBeLessThan(1.1 * 500 * 1000);
      expect(Math.max(...reads.map(({ bytes }) => bytes))).toBeLessThanOrEqual(readAheadBytes);
    });
  });

  test("runs ahead of a slow consumer, is counted as memory, and yields to a squeeze", async () => {
    const { queue, machine } = await pagedOut(500, 1000, { readAheadBytes });
    const atRest = queue.stats().memoryBytes;
    let waits = 0;
    for (let fetches = 0; fetches < 300; fetches++) {
      const start = machine.log.length;
      queue.ack((await queue.fetch()).id);
      if (machine.log.length > start) waits++;
      await machine.idle();
    }
    expect(waits).toBe(1);
    expect(queue.stats().memoryBytes).toBeGreaterThan(readAheadBytes / 3);
    await queue.setMemoryLimit(readAheadBytes / 2);
    expect(queue.stats().memoryBytes).toBeLessThan(atRest);
  });

  test("has few reads in flight, however many files lie ahead", async () => {
    const { queue, machine } = await pagedOut(2000, 50, { segmentBytes: 2 * KIB });
    await queue.fetchBatch(100);
    await machine.idle();
    const { reads } = await operationsOf(machine, () => queue.fetch());
    expect(reads.length).toBeGreaterThan(1);
    expect(reads.length).toBeLessThan(8);
  });

  test("after a failed read tries one block alone, and then speeds up again", async () => {
    const { queue, machine } = await pagedOut(500, 100, { readAheadBytes });
    machine.arm({ kind: "failedRead" });
    const { reads } = await operationsOf(machine, async () => {
      await expect(queue.fetch()).rejects.toEqual(failure("IO", "EIO", "try again"));
      expect(await queue.fetchBatch(500)).toHaveLength(500);
    });
    expect(reads.map(({ bytes }) => bytes > 16 * KIB)).toEqual([true, false, true]);
  });

  test("returned neighbours share a read, which is let go once they are taken", async () => {
    const { queue, machine } = await pagedOut(20, 100);
    await queue.requeue(idsOf(await queue.fetchBatch(20)));
    const atRest = queue.stats().memoryBytes;
    const { reads } = await operationsOf(machine, async () => {
      await queue.fetch();
      expect(queue.stats().memoryBytes).toBeGreaterThan(atRest + 20 * 100);
      while (await queue.fetch());
    });
    expect([reads.length, queue.stats().memoryBytes]).toEqual([1, atRest]);
  });
});

describe("an open", () => {
  test.each(["close", "kill"])("after a %s reads little of a long backlog, and keeps doing so", async (stop) => {
    const { machine, open, ...first } = await simulatedQueue({ segmentBytes: 32 * KIB, pageEntries: 16 });
    let { queue } = first;
    for (let round = 1; round <= 3; round++) {
      await queue.publishBatch(bodies(600, 1000));
      queue.ack(idsOf(await queue.fetchBatch(50)));
      await queue.flush();
      if (stop === "close") await queue.close();
      machine.crash({ by: "kill", seed: 0 });
      const { reads, writes, result } = await operationsOf(machine, open);
      queue = result;
      expect(queue.stats().ready).toBe(550 * round);
      expect(bytesOf(reads)).toBeLessThan(200 * KIB);
      expect(bytesOf(writes)).toBeLessThan(50 * KIB);
    }
  });

  test("skips over large bodies, and appends to the file that it finds", async () => {
    const { queue, machine, open } = await simulatedQueue();
    await queue.publishBatch(bodies(8, 400 * KIB));
    await queue.close();
    const { reads, result: reopened } = await operationsOf(machine, open);
    expect(bytesOf(reads)).toBeLessThan(MIB);
    expect((await operationsOf(machine, () => reopened.publish("a"))).writes).toHaveLength(1);
  });
});

describe("writes", () => {
  test("small messages share their framing", async () => {
    const { queue, machine } = await simulatedQueue();
    await queue.publishBatch(bodies(5000, 20));
    await queue.close();
    const [log] = machine.files().filter(({ path }) => path.endsWith(".log"));
    expect(log.bytes).toBeLessThan(5000 * 26);
  });

  test("lone publishes seldom lengthen the file, and large ones write no padding", async () => {
    const { queue, machine } = await simulatedQueue();
    await queue.publish("first");
    const sizes = new Set();
    const lone = await operationsOf(machine, async () => {
      for (const body of bodies(100, 4000)) sizes.add(await queue.publish(body).then(() => bytesOf(machine.files())));
    });
    expect(sizes.size).toBeLessThan(5);
    expect(bytesOf(lone.writes)).toBeLessThan(MIB);
    expect(lone.log).toHaveLength(100);
    const large = await operationsOf(machine, () => queue.publish(Buffer.alloc(MIB)));
    expect(bytesOf(large.writes)).toBeLessThan(1.01 * MIB);
  });

  test("padding passes neither a segment's size nor diskLimit", async () => {
    const [segmentBytes, diskLimit] = [16 * KIB, 64 * KIB];
    const { queue, machine } = await simulatedQueue({ segmentBytes, diskLimit });
    const publish = () => queue.publish(Buffer.alloc(300)).then(Number.isInteger, () => false);
    while (await publish()) {
      expect(Math.max(...machine.files().map(({ bytes }) => bytes))).toBeLessThanOrEqual(segmentBytes);
      expect(bytesOf(machine.files())).toBeLessThanOrEqual(diskLimit);
    }
    expect(queue.stats().ready).toBeGreaterThan(140);
  });

  test("a flush writes the new acks and no more, however many gaps there are", async () => {
    const { queue, machine } = await simulatedQueue();
    await queue.publishBatch(bodies(1000, 1));
    const ids = idsOf(await queue.fetchBatch(1000));
    queue.ack(ids.filter((id) => id % 2 === 1));
    await queue.flush();
    queue.ack(ids[0]);
    const { log } = await operationsOf(machine, () => queue.flush());
    expect(log.map(({ bytes }) => bytes < 100)).toEqual([true]);
    expect((await operationsOf(machine, () => queue.flush())).log).toEqual([]);
    expect((await operationsOf(machine, () => queue.publishBatch([]))).log).toEqual([]);
  });

  test("paging writes in few large pieces, and holds back a publisher that outruns it", async () => {
    const { queue, machine } = await simulatedQueue({ memoryLimit: 256 * KIB });
    machine.setLatency(1);
    let mostPending = 0;
    const { writes } = await operationsOf(machine, async () => {
      for (const body of bodies(1000, 2000)) {
        await machine.settle(queue.publish(body, TRANSIENT));
        mostPending = Math.max(mostPending, queue.stats().pendingBytes);
      }
    });
    expect(writes.length).toBeLessThan(100);
    expect(mostPending).toBeLessThan(MIB / 2);
    await machine.idle(1000);
    expect(queue.stats().pendingBytes).toBe(0);
  });
});

describe.each([true, false])("with no flush and persistent: %s, the disk comes back", (persistent) => {
  const options = { segmentBytes: 4 * KIB, memoryLimit: 0, pageEntries: 8 };
  const ways = {
    acks: async (queue) => queue.ack(idsOf(await queue.fetchBatch(200))),
    "a purge": (queue) => queue.purge(),
    "acks that leave a few behind": async (queue) =>
      queue.ack(idsOf(await queue.fetchBatch(200)).filter((id) => id % 10 > 0)),
  };

  test.each(Object.entries(ways))("after %s, each time", async (_, consume) => {
    const { queue, machine } = await simulatedQueue(options);
    for (let round = 0; round < 2; round++) {
      await queue.publishBatch(bodies(200, 300), { persistent });
      await machine.idle(1000);
      await consume(queue);
      await machine.idle(1000);
      const { unacked, files } = queue.stats();
      expect(bytesOf(machine.files())).toBeLessThan(2 * unacked * 400 + 5 * options.segmentBytes);
      expect(files).toBeLessThan(4 + unacked / 2);
    }
    // Compaction leaves nothing for itself to do.
    await queue.flush();
    expect((await operationsOf(machine, () => queue.flush().then(() => machine.idle(1000)))).log).toEqual([]);
  });
});

test("compaction leaves alone the files that are mostly alive", async () => {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 4 * KIB });
  await queue.publishBatch(bodies(300, 300));
  queue.ack(idsOf(await queue.fetchBatch(300)).filter((id) => (id < 200 ? id % 10 === 0 : id % 10 > 0)));
  const { writes } = await operationsOf(machine, () => queue.flush());
  const copied = bytesOf(writes.filter(({ path }) => path.endsWith(".packed")));
  expect(copied).toBeGreaterThan(0);
  expect(copied).toBeLessThan(8 * KIB);
});

test.each([
  ["many messages", 10_000, 0, 0],
  ["many bytes", 100, 100 * KIB, 0],
  ["much time", 100, 0, 1],
])("a loop that needs no disk yields after %s, and seldom otherwise", async (_, calls, size, msPerCall) => {
  const disk = new SimulatedMachine().spawn();
  const queue = await openQueue("/data/queue", { disk });
  const defer = vi.spyOn(disk, "defer");
  const now = vi.spyOn(disk, "now");
  for (const [call, body] of bodies(calls, size).entries()) {
    now.mockReturnValue(1000 + call * msPerCall);
    await queue.publish(body, TRANSIENT);
  }
  expect(defer.mock.calls.length).toBeGreaterThan(1);
  expect(defer.mock.calls.length).toBeLessThan(20);
});

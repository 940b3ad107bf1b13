// The log's group commit, its padding, and when it moves on to a new file.
import { describe, expect, test } from "vitest";
import { bodies, bytesOf, idsOf, KIB, MIB, operationsOf, TRANSIENT } from "../support/economy.js";
import { at, dissectedQueue, on } from "../support/parts.js";
import { failure } from "../support/queues.js";
import { pathsOf } from "../support/small-queue.js";

const outcomeOf = (promise) =>
  promise.then(
    () => "confirmed",
    ({ code }) => code,
  );

describe("padding", () => {
  test("takes half of what diskLimit leaves", async () => {
    const diskLimit = 256 * KIB;
    const { queue } = await dissectedQueue({ segmentBytes: 64 * KIB, diskLimit });
    await queue.publish(Buffer.alloc(diskLimit - queue.stats().diskBytes - 4 * KIB));
    await queue.publish("a");
    expect(Math.round((diskLimit - queue.stats().diskBytes) / KIB)).toBe(2);
  });

  test.each([
    [100, {}, 256 * KIB],
    [50 * KIB, {}, 12 * (50 * KIB + 36)],
    [100 * KIB, {}, 0],
    [100, { segmentBytes: 64 * KIB }, 8 * KIB],
  ])("after a body of %i bytes with %j is %i bytes", async (size, options, padding) => {
    const { queue, machine } = await dissectedQueue(options);
    const { writes } = await operationsOf(machine, () => queue.publish(Buffer.alloc(size)));
    expect(bytesOf(writes.filter(on("log", "write")))).toBe(size + 36 + padding);
  });

  test("is neither written to a file that is already left, nor cut from one that has none", async () => {
    const { queue, machine } = await dissectedQueue({ segmentBytes: 4 * KIB });
    const { log } = await operationsOf(machine, () => queue.publishBatch(bodies(3, 3000)));
    expect(log.filter(on("log", "write")).map(({ bytes }) => bytes)).toEqual([3036, 3036, 3036 + 512]);
    expect(log.filter(on("log", "truncate"))).toEqual([]);
  });
});

describe("a publish into empty lanes", () => {
  test.each([
    ["leaves a large dead file", 2 * MIB, (queue, id) => queue.ack(id), 2],
    ["stays in a small dead file", MIB, (queue, id) => queue.ack(id), 1],
    ["stays in a large file with an unacked message", 2 * MIB, () => {}, 1],
  ])("%s", async (_, size, settle, files) => {
    const { queue, machine } = await dissectedQueue();
    await queue.publish(Buffer.alloc(size));
    settle(queue, (await queue.fetch()).id);
    await queue.publish("a");
    expect(pathsOf(machine, "log")).toHaveLength(files);
  });

  test("leaves a dead file of any size that was there at the open", async () => {
    const { queue: first, machine, open } = await dissectedQueue();
    await first.publish("a");
    await first.close();
    const queue = await open();
    const before = pathsOf(machine, "log");
    queue.ack((await queue.fetch()).id);
    await queue.publish("b");
    await queue.flush();
    expect(pathsOf(machine, "log")).not.toEqual(before);
  });
});

describe("a group commit", () => {
  test("is shared by all who ask before it starts, and the next stays in flight after it", async () => {
    const { queue, machine, parts } = await dissectedQueue();
    const first = queue.publish("a");
    expect(parts.log.confirm()).toBe(parts.log.confirm());
    at(machine, on("log", "write"), () => queue.publish("b"));
    await first;
    await parts.log.inFlight;
    expect(parts.log.confirmedBelow).toBe(2);
    expect((await operationsOf(machine, () => parts.log.confirm())).log).toEqual([]);
  });

  test("that fails rejects the group behind it and a flush, and the next starts afresh", async () => {
    const { queue, machine, parts } = await dissectedQueue();
    const calls = [outcomeOf(queue.publish("a"))];
    at(machine, on("log", "open"), () => {
      machine.arm({ kind: "tooManyFiles" });
      calls.push(outcomeOf(queue.publish("b")));
    });
    await machine.idle();
    expect([await Promise.all(calls), parts.log.inFlight]).toEqual([["IO", "IO"], undefined]);
    await queue.publish("c");
    expect(parts.log.confirmedBelow).toBe(3);
  });

  test.each(["flush", "close"])(
    "that fails rejects a %s that waits for it, though the retry succeeds",
    async (call) => {
      const { queue, machine } = await dissectedQueue();
      machine.arm({ kind: "tooManyFiles" });
      expect(await Promise.all([queue.publish("a"), queue[call]()].map(outcomeOf))).toEqual(["IO", "IO"]);
    },
  );

  test.each([
    ["before", 0],
    ["during", 1],
  ])("confirms nothing if another sync fails %s its write", async (_, writes) => {
    const { queue, machine, parts } = await dissectedQueue();
    await queue.publish("a");
    const fail = () => parts.health.failedToPersist(new Error("EIO"));
    const { log, result } = await operationsOf(machine, () => {
      const outcome = outcomeOf(queue.publish("b"));
      if (writes === 0) fail();
      else at(machine, on("log", "write"), fail);
      return outcome;
    });
    expect([result, log.length]).toEqual(["IO", writes]);
  });

  test("writes nothing for a file that was purged before its turn", async () => {
    const { queue, machine, parts } = await dissectedQueue();
    machine.arm({ kind: "tooManyFiles" });
    await outcomeOf(queue.publish("a"));
    await queue.purge();
    await queue.flush();
    expect([pathsOf(machine, "log"), parts.log.stalled]).toEqual([[], undefined]);
  });
});

describe("on a full disk", () => {
  async function filled(acks) {
    const opened = await dissectedQueue({ segmentBytes: 4 * KIB });
    const { queue, machine } = opened;
    await queue.publishBatch(bodies(4, 3000));
    queue.ack(idsOf(await queue.fetchBatch(4)).slice(0, acks));
    machine.arm({ kind: "full" });
    return opened;
  }

  test("a publish takes the room that acks have earned, before upkeep has", async () => {
    const { queue } = await filled(2);
    expect(await outcomeOf(queue.publish(Buffer.alloc(3000)))).toBe("confirmed");
  });

  test("a publish is not tried twice if nothing could be deleted", async () => {
    const { queue, machine } = await filled(0);
    await expect(queue.publish(Buffer.alloc(3000))).rejects.toEqual(failure("FULL"));
    expect(machine.log.filter(({ error }) => error === "ENOSPC")).toHaveLength(1);
  });

  test("a write that fails for another reason is not tried again, whatever could be deleted", async () => {
    const { queue, machine } = await filled(2);
    machine.heal();
    machine.arm({ kind: "failedWrite" });
    await expect(queue.publish("a")).rejects.toEqual(failure("IO"));
  });
});

describe("a transient publish", () => {
  test.each([
    [0, 256 * KIB],
    [2 * MIB, 512 * KIB],
  ])("under a limit of %i waits for paging only past %i pending bytes", async (memoryLimit, most) => {
    const { queue, machine } = await dissectedQueue({ memoryLimit });
    machine.setLatency(1);
    let pendingBytes = 0;
    for (let isPrompt = true; isPrompt; ) {
      const publishing = queue.publish(Buffer.alloc(8 * KIB), TRANSIENT);
      ({ pendingBytes } = queue.stats());
      const { nowMs } = machine;
      await machine.settle(publishing);
      isPrompt = machine.nowMs === nowMs;
    }
    expect(Math.abs(pendingBytes / most - 1)).toBeLessThan(0.1);
  });
});

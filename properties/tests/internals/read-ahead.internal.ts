// What is read before it is needed, in what pieces, and within what budget.
import { setImmediate as nextTurn } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { Lane } from "../../../impl/store/blocks/run-list.js";
import { Run } from "../../../impl/store/blocks/run.js";
import { Block } from "../../../impl/format/records.js";
import { ReadAhead } from "../../../impl/store/reading/read-ahead.js";
import { bodies, idsOf, MIB, operationsOf } from "../support/economy.js";
import { dissectedQueue } from "../support/parts.js";
import { failure } from "../support/queues.js";
import { harmsTo } from "../support/small-queue.js";

/** A block of this length costs 1000 bytes of the budget. */
const LENGTH = 936;

/** Each letter is a block in the file of that name, with a run of two messages. A capital's bodies are empty. */
function aheadOf(layout, { budgetBytes, credit = 0, page = "", guessBytes = Infinity }) {
  const reads = [];
  const files = {};
  let id = 0;
  const laneOf = (letters) => {
    const lane = new Lane();
    for (const letter of letters) {
      const name = letter.toLowerCase();
      const read = async (buffers, offset) => {
        reads.push({
          text: `${name}${offset / LENGTH}+${Buffer.concat(buffers).length / LENGTH}`,
          slabs: buffers.length,
        });
        return Infinity;
      };
      files[name] ??= { blocks: 0, read };
      const block = new Block(files[name], LENGTH * files[name].blocks++, LENGTH);
      lane.push(new Run(2 * id++, 2, letter === name ? 1 : 0, true, true, block));
    }
    return lane;
  };
  const q3 = laneOf(layout);
  const delta = {
    page: laneOf(page),
    pageBytes: 0,
    mayGuess: (room) => guessBytes <= room,
    guessPage: async () => reads.push({ text: "page" }),
  };
  const ahead = Object.assign(new ReadAhead(q3, delta), { budgetBytes, credit });
  return { ahead, q3, delta, reads, texts: () => reads.map(({ text }) => text).join(" ") };
}

describe("a demand reads", () => {
  test.each([
    ["as many whole blocks as half the budget holds", "aaaaa", 6000, "a0+3"],
    ["no block that would pass that", "aaaaa", 5999, "a0+2"],
    ["past a few blocks of other files", `a${"b".repeat(8)}a${"b".repeat(8)}a`, MIB, "a0+3"],
    ["not past many", `a${"b".repeat(9)}a`, MIB, "a0+1"],
  ])("%s", async (_, layout, budgetBytes, expected) => {
    const { ahead, texts } = aheadOf(layout, { budgetBytes });
    await ahead.demand();
    expect(texts()).toBe(expected);
  });

  test("only what the budget has left, and stops at a block that is cached", async () => {
    const { ahead, q3, delta, texts } = aheadOf("aaaaaa", { budgetBytes: 10_000 });
    delta.pageBytes = 8000;
    await ahead.demand();
    expect([texts(), ahead.bytes]).toEqual(["a0+2", 10_000]);
    delta.pageBytes = 0;
    q3.shift();
    q3.shift();
    q3.at(2).block.cached = {};
    await ahead.demand();
    expect([texts(), ahead.bytes]).toEqual(["a0+2 a2+2", 2000]);
  });

  test("small blocks into shared slabs of the usual block's size at most", async () => {
    const { ahead, reads } = aheadOf("a".repeat(20), { budgetBytes: MIB });
    await ahead.demand();
    expect(reads).toEqual([{ text: "a0+20", slabs: 3 }]);
  });
});

describe("guesses", () => {
  test.each([
    ["cost a credit each", "abc", { credit: 2 }, "a0+1 b0+1"],
    ["are three at most in flight", "abcd", {}, "a0+1 b0+1 c0+1"],
    ["skip empty bodies", "Ab", {}, "b0+1"],
    ["start only while half the budget is free", "abc", { budgetBytes: 2000 }, "a0+1 b0+1"],
    ["wait for that, though a block would fit", "abc", { budgetBytes: 3500 }, "a0+1 b0+1"],
    ["take no block that is over the budget", "a", { budgetBytes: 999 }, ""],
    ["take one that fills it", "a", { budgetBytes: 1000 }, "a0+1"],
    ["go on to delta's page once q3 is covered", "a", { page: "b" }, "a0+1 b0+1"],
    ["go on to it past empty bodies", "A", { page: "b" }, "b0+1"],
    ["read that page if it just fits", "a", { budgetBytes: 3000, guessBytes: 2000 }, "a0+1 page"],
    ["and not if it does not", "a", { budgetBytes: 3000, guessBytes: 2001 }, "a0+1"],
    ["or while q3 is uncovered", "a", { budgetBytes: 999, guessBytes: 1 }, ""],
  ])("%s", (_, layout, settings, expected) => {
    const { ahead, texts } = aheadOf(layout, { budgetBytes: MIB, credit: 9, ...settings });
    ahead.advance(0);
    expect(texts()).toBe(expected);
    expect(ahead.credit).toBe((settings.credit ?? 9) - (expected.match(/\S+/g)?.length ?? 0));
  });

  test("are waited for by `idle`", async () => {
    const { ahead, q3 } = aheadOf("a", { budgetBytes: MIB, credit: 9 });
    q3.head().block.file.read = () => nextTurn(LENGTH);
    ahead.advance(0);
    await ahead.idle();
    expect(q3.head().block.cached.load.foundEnd).toBe(LENGTH);
  });

  test("begin when a batch finishes a run, and keep that run's block", async () => {
    const { ahead, q3, texts } = aheadOf("ab", { budgetBytes: MIB, credit: 9 });
    await ahead.demand();
    ahead.took(q3.head(), 1);
    expect(texts()).toBe("a0+1");
    ahead.took(q3.head(), 2);
    expect([texts(), ahead.bytes]).toEqual(["a0+1 b0+1", 2000]);
    ahead.advance(2);
    expect(ahead.bytes).toBe(1000);
  });
});

describe("in a queue", () => {
  async function reopened(count, size, options) {
    const opened = await dissectedQueue(options);
    await opened.queue.publishBatch(bodies(count, size));
    await opened.queue.close();
    return { ...opened, queue: await opened.open() };
  }

  test("a slow consumer waits for no page of delta", async () => {
    const { queue, machine } = await reopened(400, 100, { pageEntries: 50 });
    let waits = 0;
    for (let fetches = 0; fetches < 340; fetches++) {
      const start = machine.log.length;
      await queue.fetch();
      if (machine.log.length > start) waits++;
      await machine.idle();
    }
    expect(waits).toBe(1);
  });

  test("what was read ahead stays through a squeeze that leaves it room", async () => {
    const { queue, machine } = await reopened(400, 100);
    await queue.fetch();
    await queue.setMemoryLimit(MIB);
    expect((await operationsOf(machine, () => queue.fetchBatch(100))).reads).toEqual([]);
  });

  test("a returned message that was found damaged is read again, in case the damage has passed", async () => {
    const { queue, machine } = await reopened(3, 100);
    await queue.requeue(idsOf(await queue.fetchBatch(3)));
    machine.arm({ kind: "flippedRead" });
    await expect(queue.fetch()).rejects.toEqual(failure("CORRUPT", "message 0."));
    expect(idsOf(await queue.fetchBatch(3))).toEqual([1, 2]);
  });

  test("the messages of a damaged block do not make its file seem fuller than it is", async () => {
    const { queue, machine, parts } = await dissectedQueue({ memoryLimit: 0 });
    await queue.publishBatch(Array(10).fill("<0>".padEnd(500)));
    harmsTo(machine).body(0);
    await expect(queue.fetch()).rejects.toEqual(failure("CORRUPT"));
    expect(parts.log.segments[0].heldBytes).toBeLessThan(10 * 600);
  });
});

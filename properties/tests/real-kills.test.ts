import { describe, expect, test } from "vitest";
import { addCounts } from "../drivers/engine/result.js";
import { bodyFor } from "../drivers/kill/bodies.js";
import { Journal } from "../drivers/kill/journal.js";
import { realKills } from "../drivers/kill/real-kills.js";

test("a process killed under load on the real disk loses nothing confirmed, and leaves no lock", async () => {
  const total = {};
  for (const { counts, failure } of await Promise.all([1, 2].map(realKills))) {
    expect(failure).toBeUndefined();
    addCounts(total, counts);
  }
  console.log(
    Object.entries(total)
      .map(([name, count]) => `${name}: ${count}`)
      .join("\n"),
  );
  expect(total["messages recovered after a real kill"]).toBeGreaterThan(0);
});

describe("the journal of a killed process", () => {
  // Message 0 is durably acked, 1 is being acked, 2 is confirmed, and 3 and 4 are in flight. Ids are serials plus 10.
  const journal = new Journal();
  journal.read({ event: "publishing", serials: [0, 1, 2, 3, 4], sizes: Array(5).fill(bodyFor(0, 9).length) });
  journal.read({ event: "confirmed", serials: [0, 1, 2], ids: [10, 11, 12] });
  journal.read({ event: "acking", serials: [0, 1] });
  journal.read({ event: "acksFlushed", serials: [0] });
  const judge = (serials, { nextId = 15, ...change } = {}) =>
    journal.judge({ recovered: serials.map((n) => ({ id: n + 10, body: bodyFor(n, 9), ...change })), nextId });

  test.each([[[2]], [[1, 2]], [[2, 3]], [[1, 2, 3, 4]]])("allows %j", (serials) => {
    expect(() => judge(serials)).not.toThrow();
  });

  test.each([
    ["a lost confirm", [1], {}, /^Durability/],
    ["a gap among the unconfirmed", [2, 4], {}, /^Durability/],
    ["a durably acked message", [0, 2], {}, /^At least once/],
    ["a swap", [2, 1], {}, /^Order: a fetch/],
    ["a repeat", [2, 2], {}, /^Order: a fetch/],
    ["a changed id", [2], { id: 3 }, /^Order: ids/],
    ["a reused id", [2], { nextId: 12 }, /^Order: ids/],
    ["a changed body", [2], { body: bodyFor(2, 9).fill(0, 12) }, /^Integrity/],
    ["a shortened body", [2], { body: bodyFor(2, 8) }, /^Integrity/],
  ])("refuses %s", (_, serials, change, promise) => {
    expect(() => judge(serials, change)).toThrow(promise);
  });
});

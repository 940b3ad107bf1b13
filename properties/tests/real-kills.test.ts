import { expect, test } from "vitest";
import { addCounts } from "../drivers/engine/result.js";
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

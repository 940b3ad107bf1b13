import fc from "fast-check";
import { expect, test } from "vitest";
import { turnEventLoop } from "./support/format-damage.js";
import { playMishaps } from "./support/mishap-run.js";
import { mishaps, RARE_MISHAPS } from "./support/mishaps.js";

// For a longer search: REPAIR_SEED=$RANDOM REPAIR_SCALE=50 npx vitest run repair-mishaps
const seed = Number(process.env.REPAIR_SEED ?? 1);
const scale = Number(process.env.REPAIR_SCALE ?? 1);

test("whatever was stopped or damaged before, a repair destroys no intact message and adds no uncommitted one", async () => {
  const reached = new Set();
  const property = fc.asyncProperty(mishaps, (plan) => playMishaps(plan, reached));
  await fc.assert(property.afterEach(turnEventLoop), { seed, numRuns: 30 * scale, examples: RARE_MISHAPS });
  expect([...reached]).toEqual(
    expect.arrayContaining([
      "a stopped import, then a journal",
      "a stopped import, then no journal",
      "a stopped repair, then a journal",
      "a stopped repair, then no journal",
      "an import stopped within its commit",
      "an unreadable file in set-aside",
    ]),
  );
});

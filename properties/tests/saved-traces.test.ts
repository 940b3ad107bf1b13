import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runTrace } from "../drivers/engine/run-trace.js";
import { loadTrace } from "../trace/file.js";
import { replaySaved, rowsOf, TRACES } from "./support/saved-traces.js";

const names = readdirSync(TRACES, { recursive: true }).filter((name) => /\.json$/i.test(name));

test.each(names.sort())("%s holds", async (name) => {
  const { rows, counts } = await replaySaved(name);
  // A trace that measures a cost is repeated, and has no rows.
  expect(rows.length || counts["cycles repeated for growth"]).toBeGreaterThan(0);
});

test.each([
  ["alpha", [0]],
  ["beta", [1]],
  ["gamma", [1]],
  ["delta", [2, 1]],
])("the worked example of %s shows its cost at the disk interface", async (state, reads) => {
  const rows = await rowsOf(`examples/cost-of-${state}.json`);
  expect(rows.some(({ stats }) => stats.states[state] > 0)).toBe(true);
  expect(rows.filter(({ delivered }) => delivered.length > 0).map(({ io }) => io.reads)).toEqual(reads);
});

test("a trace on the simulated disk replays operation for operation", async () => {
  const trace = await loadTrace(join(TRACES, "examples/crash-in-recovery.json"));
  const operations = async () => {
    const log = [];
    await runTrace(trace, { onPoint: ({ stepIndex, operation }) => log.push({ stepIndex, ...operation }) });
    return log;
  };
  const first = await operations();
  expect(first.length).toBeGreaterThan(20);
  expect(await operations()).toEqual(first);
});

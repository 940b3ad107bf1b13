import { readdirSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { describeFinding } from "../run/report.js";
import { runTrace } from "../run/run-trace.js";
import { loadTrace } from "../trace/file.js";

const TRACES = fileURLToPath(new URL("../../traces", import.meta.url));
const names = readdirSync(TRACES, { recursive: true }).filter((name) => /\.json$/i.test(name));

async function rowsOf(name) {
  const file = join(TRACES, name);
  const trace = await loadTrace(file);
  const rows = [];
  const { failure } = await runTrace(trace, { onRow: (row) => rows.push(row) });
  if (failure) throw new Error(`${describeFinding({ trace, failure }, file)}\n`);
  return rows;
}

test.each(names.sort())("%s holds", async (name) => {
  expect((await rowsOf(name)).length).toBeGreaterThan(0);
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

test("the worked example of the whole way takes one message through q1, q2, delta and q3", async () => {
  const rows = await rowsOf("examples/whole-way.json");
  const [id] = rows.at(-1).delivered;
  const places = rows.flatMap(({ model }) =>
    ["q4", "q3", "delta", "q2", "q1", "unacked"].filter((place) => model[place].some((message) => message.id === id)),
  );
  expect([...new Set(places)]).toEqual(["q1", "q2", "delta", "q3", "unacked"]);
});

test("the worked example of five lanes fills all five", async () => {
  const rows = await rowsOf("examples/all-five-lanes.json");
  expect(rows.some(({ stats: { lanes } }) => lanes.q1 && lanes.q2 && lanes.delta && lanes.q3 && lanes.q4)).toBe(true);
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

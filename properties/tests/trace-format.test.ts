import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test, vi } from "vitest";
import { UsageError } from "../common/exit.js";
import { Player } from "../drivers/engine/player.js";
import { PROFILES } from "../search/profiles.js";
import { formatTrace, loadTrace, saveTrace } from "../trace/file.js";
import { generateCycle } from "../trace/generate/cycles.js";
import { MIXES } from "../trace/generate/mixes.js";
import { simplerSettings } from "../trace/generate/simplify.js";
import { FULL_DISKS, faultsAt } from "../trace/generate/target-faults.js";
import { targetTraces } from "../trace/generate/target-traces.js";
import { generateTrace } from "../trace/generate/traces.js";
import { parseTrace } from "../trace/parse.js";

const directory = mkdtempSync(join(tmpdir(), "varq-format-"));
const file = join(directory, "trace.json");
afterAll(() => rmSync(directory, { recursive: true }));

function load(content) {
  writeFileSync(file, content);
  return loadTrace(file);
}
const withSteps = (...steps) => JSON.stringify({ version: 1, steps });

test("a generated trace is the same once saved and loaded, and the same for the same seed", async () => {
  for (const [seed, mix] of Object.values(MIXES).entries()) {
    await saveTrace(file, generateTrace(mix, seed));
    expect(await loadTrace(file)).toEqual(generateTrace(mix, seed));
    expect(generateTrace(mix, seed + 2 ** 32)).not.toEqual(generateTrace(mix, seed));
  }
});

function expectToSurvive(trace) {
  const text = formatTrace(trace);
  expect(JSON.parse(formatTrace(parseTrace(JSON.parse(text), "saved")))).toEqual(JSON.parse(text));
}

test.each(PROFILES)("the traces of $name can be saved and parsed", ({ fixedSeeds, generate, name }) => {
  // These two take their kinds of trace from a list, one for each fixed seed. No other has more than 8 mixes.
  const seeds = name === "sizes" || name === "repetition" ? fixedSeeds : Math.min(fixedSeeds, 8);
  for (let seed = 0; seed <= seeds; seed++) expectToSurvive(generate(seed));
});

test.each(["crash-sweep", "fault-sweep", "retries-race-sweep"])("so can those that %s derives", async (name) => {
  const { play } = Player.prototype;
  const traces = new Set();
  const spies = [
    vi.spyOn(Player.prototype, "playClosingChecks").mockResolvedValue(undefined),
    // Only the first trace has to run: the others are made from its disk operations.
    vi.spyOn(Player.prototype, "play").mockImplementation(async function (step) {
      if (traces.add(this.trace).size === 1) await play.call(this, step);
    }),
  ];
  await PROFILES.find((profile) => profile.name === name)
    .run(0)
    .finally(() => {
      for (const spy of spies) spy.mockRestore();
    });
  expect(traces.size).toBeGreaterThan(1);
  for (const trace of traces) expectToSurvive(trace);
});

test("so can those for a target, and those that shrinking tries", () => {
  const sites = ["write", "fsync", "fdatasync"].map((kind) => ({ kind, after: 1, from: 0, to: 1 }));
  const faulted = sites.flatMap((site) => faultsAt(FULL_DISKS[0], site));
  for (const steps of [...targetTraces(2, true), ...FULL_DISKS, ...faulted]) expectToSurvive({ version: 1, steps });
  for (const trace of simplerSettings(generateCycle(0))) expectToSurvive(trace);
});

test("a byte order mark and CRLF change nothing", async () => {
  const trace = { version: 1, steps: [{ op: "fetch" }] };
  expect(await load(`\uFEFF${JSON.stringify(trace, null, 2).replaceAll("\n", "\r\n")}\r\n`)).toEqual(trace);
});

test.each([
  ["not JSON", "{", "is not JSON"],
  ["UTF-16", Buffer.from(`\uFEFF${withSteps()}`, "utf16le"), "cannot be read as UTF-8 text"],
  ["a list", "[]", "the trace: "],
  ["a later version", '{"version":2,"steps":[]}', 'field "version": expected 1, got 2'],
  ["no steps", '{"version":1}', 'field "steps": missing'],
  ["a step that is null", withSteps(null), "step 1: "],
  ["an op in capitals", withSteps({ op: "fetch" }, { op: "Fetch" }), 'step 2, field "op": expected one of publish'],
  ["a field in capitals", withSteps({ op: "ack", Nth: 1 }), 'step 1, field "Nth": no such field'],
  ["a missing field", withSteps({ op: "publish" }), 'step 1, field "size": missing'],
  ["a negative size", withSteps({ op: "publish", size: -1 }), 'step 1, field "size": '],
  ["a nested field", withSteps({ op: "restart", options: { pageEntries: 0 } }), 'field "options.pageEntries"'],
  ["too many bytes", withSteps({ op: "publishBatch", sizes: [2 ** 30], count: 2 }), "may publish at most"],
  ["a crowd that nothing plays", '{"version":1,"crowd":[],"steps":[]}', 'field "crowd": only'],
  ["power loss on a real disk", '{"version":1,"disk":"real","steps":[{"op":"crash"}]}', "needs the simulated disk"],
])("%s is refused with the file and the cause", async (_, content, cause) => {
  const error = await load(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(`${file}: `);
  expect(error.message).toContain(cause);
});

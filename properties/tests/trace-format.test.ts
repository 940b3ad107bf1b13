import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { UsageError } from "../common/exit.js";
import { loadTrace, saveTrace } from "../trace/file.js";
import { MIXES } from "../trace/generate/mixes.js";
import { generateTrace } from "../trace/generate/traces.js";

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
  ["power loss on a real disk", '{"version":1,"disk":"real","steps":[{"op":"crash"}]}', "needs the simulated disk"],
])("%s is refused with the file and the cause", async (_, content, cause) => {
  const error = await load(content).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(`${file}: `);
  expect(error.message).toContain(cause);
});

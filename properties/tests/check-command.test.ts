import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { describeBounds, describeTally } from "../search/explore/describe.js";
import { explore } from "../search/explore/search.js";
import { checkCommand } from "../tools/cli/check.js";
import { loadTrace } from "../trace/file.js";

afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

async function check(...args) {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  vi.spyOn(console, "error").mockImplementation(() => {});
  await checkCommand.parseAsync([...args, "--json"], { from: "user" });
  const [[printed]] = log.mock.calls;
  vi.restoreAllMocks();
  return JSON.parse(printed);
}

test("every transition that the engine can take with two messages holds, to a depth of 5", async () => {
  const { searches } = await check(
    "--engine",
    "--messages",
    "2",
    "--page-entries",
    "1",
    "--crashes",
    "0",
    "--depth",
    "5",
    "--out",
    "reports",
  );
  const [search] = searches;
  console.log(`From model to engine, ${describeBounds(search.bounds)}: ${describeTally(search)}`);
  expect(search.failure, `saved as ${search.file}`).toBeUndefined();
  expect(process.exitCode).toBe(0);
  // The counts are not pinned, because the paging policy decides them.
  const { states } = explore(search.bounds);
  expect(search.states).toBeLessThanOrEqual(states);
  expect(search.states).toBeGreaterThan(states / 4);
  expect(search.unreached).not.toContain("q4 → q3");
});

test("a counterexample is saved as a trace, and gives exit status 1", async ({ onTestFinished }) => {
  const directory = await mkdtemp(join(tmpdir(), "varq-check-"));
  onTestFinished(() => rm(directory, { recursive: true }));
  const { holds, searches } = await check("--misreading", "q4-to-tail-of-q3", "--out", directory);
  expect([holds, process.exitCode]).toEqual([false, 1]);
  expect((await loadTrace(searches[0].file)).steps.map(({ op }) => op)).toEqual([
    "publish",
    "publish",
    "squeeze",
    "fetch",
  ]);
});

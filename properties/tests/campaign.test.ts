import { execFileSync } from "node:child_process";
import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { addCounts } from "../drivers/engine/result.js";
import { describeCampaign, fuzz, UnjudgedError, UsageError } from "../index.js";
import { runCampaign } from "../search/campaign/campaign.js";
import { planOf } from "../search/campaign/options.js";
import { replayCommand } from "../search/campaign/paste.js";
import { PROFILE_NAMES, profileOf } from "../search/campaign/profiles.js";
import { MAX_SEED, seedsOf } from "../search/campaign/seeds.js";
import { loadTrace } from "../trace/file.js";

const WHOLE = { index: 1, count: 1 };
const out = await mkdtemp(join(tmpdir(), "varq-campaign-"));
afterAll(() => rm(out, { recursive: true }));

describe("seeds", () => {
  test("the shards of a campaign take each of its seeds exactly once", () => {
    const campaigns = [fc.nat(MAX_SEED), fc.integer({ min: 1, max: 12 }), fc.nat(200)];
    const shardsPartition = fc.property(...campaigns, (seed, count, runs) => {
      const shards = Array.from({ length: count }, (_, at) => [...seedsOf(seed, { index: at + 1, count }, runs)]);
      expect(shards.flat()).toHaveLength(runs);
      expect(new Set(shards.flat()).size).toBe(runs);
      expect(new Set(shards.flat())).toEqual(new Set(seedsOf(seed, WHOLE, runs)));
    });
    fc.assert(shardsPartition, { seed: 1, numRuns: 40 });
  });

  test("neighbouring campaigns share no run, and each starts with its own seed", () => {
    const campaigns = [0, 1, 2, MAX_SEED].map((seed) => [...seedsOf(seed, WHOLE, 10_000)]);
    expect(new Set(campaigns.flat()).size).toBe(40_000);
    expect(campaigns.map(([first]) => first)).toEqual([0, 1, 2, MAX_SEED]);
  });

  test("every shard draws every profile, and only those chosen", () => {
    const drawn = (shard, names) => new Set([...seedsOf(1, shard, 10_000)].map((seed) => profileOf(seed, names).name));
    for (const index of [1, 2]) expect(drawn({ index, count: 2 }, PROFILE_NAMES)).toEqual(new Set(PROFILE_NAMES));
    expect(drawn({ index: 1, count: 100 }, ["kills"])).toEqual(new Set(["kills"]));
  });
});

test.each([
  [{ shard: { index: 3, count: 2 } }, "shard: Expected i/n"],
  [{ shard: { index: 0, count: 2 } }, "shard: Expected i/n"],
  [{ shard: { index: 3, count: 4 }, runs: 2 }, "has no run"],
  [{ profiles: ["lockstop"] }, '"lockstep"'],
  [{ profiles: ["real"], target: "queue.ts" }, "for the engine"],
  [{ time: Infinity }, "time"],
  [{ run: 5 }, '"run"'],
])("the options %o are refused with their cause", async (options, cause) => {
  const error = await fuzz(options).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(cause);
});

test("workers count just what the same seeds count in this process", async () => {
  const profiles = ["lockstep", "crashes"];
  const shard = { index: 2, count: 2 };
  const expected = {};
  for (const seed of seedsOf(5, shard, 12)) addCounts(expected, (await profileOf(seed, profiles).run(seed)).counts);
  const report = await fuzz({ seed: 5, runs: 12, shard, profiles, jobs: 1, out });
  expect(report).toMatchObject({ holds: true, runs: 6, stoppedBy: "runs", counts: expected });
  expect(describeCampaign(report)).toMatch(/^Seed 5: 6 runs, [\d,]+ steps.*\nEvery promise held\.$/);
});

test("a campaign that checked nothing rejects", async () => {
  await expect(fuzz({ jobs: 1, signal: AbortSignal.abort() })).rejects.toThrow(UnjudgedError);
});

describe("a campaign on a stand-in pool", () => {
  const seeds = [...seedsOf(1, WHOLE, 10)];
  const failure = { promise: "Order: oldest first", stepIndex: 1, expected: "3", actual: "4" };
  const failing = (trace) => ({ counts: {}, finding: { trace, failure }, history: "fetch gave 4" });
  const failingSeed = (seed) => failing({ version: 1, seed, steps: [{ op: "flush" }, { op: "fetch" }] });
  const needsFetch = (trace) => (trace.seed && trace.steps.some(({ op }) => op === "fetch") ? failing(trace) : held);
  const held = { counts: { steps: 10 } };

  async function campaign(options, { runSeed = failingSeed, replay = needsFetch }) {
    let closes = 0;
    const pool = {
      run: async (work) => (work.trace ? replay(work.trace) : runSeed(work.seed)),
      close: async () => void closes++,
    };
    const report = await runCampaign(pool, planOf({ seed: 1, jobs: 3, out, ...options }));
    expect(closes).toBe(1);
    return report;
  }

  test("saves the earliest failure, shrunk, though a later one came in first", async () => {
    async function runSeed(seed) {
      if (seed === seeds[1]) await setTimeout(5);
      return seed === seeds[0] ? held : failingSeed(seed);
    }
    const report = await campaign({}, { runSeed });
    expect(report).toMatchObject({ verdict: "broken", holds: false, failure: { seed: seeds[1] } });
    expect(await loadTrace(report.failure.file)).toMatchObject({ steps: [{ op: "fetch" }] });
    expect(describeCampaign(report)).toContain("in 5 of 5 replays");
    expect(describeCampaign(report).split("\n").at(-1).trim()).toBe(replayCommand(report.failure.file));
  });

  test("has the trace on disk while it shrinks, and leaves only the shrunk one", async () => {
    const directory = join(out, "early");
    const saved = async () => Promise.all((await readdir(directory)).map((name) => loadTrace(join(directory, name))));
    const meanwhile = [];
    const replay = async (trace) => meanwhile.push(await saved()) && needsFetch(trace);
    await campaign({ out: directory }, { replay });
    expect(meanwhile[0]).toMatchObject([failingSeed(seeds[0]).finding.trace]);
    expect(await saved()).toMatchObject([{ steps: [{ op: "fetch" }] }]);
  });

  test("fails on what it saw once, and saves the history", async () => {
    const report = await campaign({}, { replay: () => held });
    expect(report).toMatchObject({ verdict: "broken", failure: { replays: { tried: 5, failed: 0 } } });
    expect((await loadTrace(report.failure.file)).steps).toHaveLength(2);
    expect(await readFile(report.failure.historyFile, "utf8")).toMatch(/oldest first.*fetch gave 4/s);
  });

  test("shrinks a failure that shows in every other replay, and says how often it does", async () => {
    let replays = 0;
    const report = await campaign({}, { replay: (trace) => (replays++ % 2 === 1 ? needsFetch(trace) : held) });
    expect(report.failure.trace.steps).toEqual([{ op: "fetch" }]);
    expect(describeCampaign(report)).toMatch(/in [23] of 5 replays/);
  });

  test("keeps a failure that can be neither shrunk nor saved", async () => {
    await writeFile(join(out, "file"), "");
    const replay = () => Promise.reject(new Error("the worker died"));
    const report = await campaign({ out: join(out, "file"), profiles: ["real"] }, { replay });
    expect(describeCampaign(report)).toMatch(
      /not be shrunk: the worker died.*not be saved.*Order: oldest first.*fuzz -- --seed 1 --runs 1 --profile real$/s,
    );
  });

  test("ends on an interrupt with what it reached", async () => {
    const interrupt = new AbortController();
    const runSeed = (seed) => (seed === seeds[4] ? interrupt.abort() : held);
    const report = await campaign({ jobs: 1, signal: interrupt.signal }, { runSeed });
    expect(report).toMatchObject({ verdict: "holds", stoppedBy: "interrupt", runs: 4, counts: { steps: 40 } });
  });

  test("is unjudged if every run was cut off", async () => {
    const report = await campaign({ time: 100 }, { runSeed: () => undefined });
    expect(report).toMatchObject({ verdict: "unjudged", holds: false, stoppedBy: "time", runs: 0 });
    expect(describeCampaign(report)).toMatch(/No run finished.*--time.*Unjudged/s);
  });

  test("is unjudged if one run is, unless another is broken", async () => {
    const unjudged = [{ reason: "Too many states.", wayOut: "Make bodies differ." }];
    const runSeed = (seed) => (seed === seeds[9] ? failingSeed(seed) : { ...held, unjudged });
    expect(await campaign({ runs: 9 }, { runSeed })).toMatchObject({ verdict: "unjudged", runs: 9, unjudged });
    expect(await campaign({ runs: 10 }, { runSeed })).toMatchObject({ verdict: "broken" });
  });
});

test.each(["a b.json", "it's $(exit 1) `x` *;\\\n\".json", "é~#!.json"])("a shell reads the path %j back", (name) => {
  const script = `npm() { printf '%s\\0' "$@"; }; ${replayCommand(name, `/${name}`)}`;
  const words = execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0");
  expect(words).toEqual(["run", "replay", "--", name, "--target", `/${name}`, ""]);
});

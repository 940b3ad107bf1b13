import { execFileSync } from "node:child_process";
import { mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { afterAll, describe, expect, test } from "vitest";
import { addCounts } from "../drivers/engine/result.js";
import { describeCampaign, fuzz, UsageError } from "../index.js";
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
  expect(describeCampaign(report)).toMatch(/hand-over: q1 → q2.*Seed 5: 6 runs, [\d,]+ steps.*Every promise held\.$/s);
});

describe("a campaign on a stand-in subject", () => {
  const seeds = [...seedsOf(1, WHOLE, 10)];
  const findingOf = (seed) => ({
    trace: { version: 1, seed, steps: [{ op: "flush" }, { op: "fetch" }] },
    failure: { promise: "Order: oldest first", stepIndex: 1, expected: "3", actual: "4" },
  });

  async function campaign(options, behaviour) {
    let closes = 0;
    const subject = {
      notes: [],
      runSeed: async (seed) => ({ counts: {}, finding: findingOf(seed) }),
      shrink: async ({ trace, failure }) => ({
        trace: { ...trace, steps: trace.steps.slice(1) },
        failure: { ...failure, stepIndex: 0 },
      }),
      close: async () => void closes++,
      ...behaviour,
    };
    const report = await runCampaign(subject, planOf({ seed: 1, jobs: 3, out, ...options }));
    expect(closes).toBe(1);
    return report;
  }

  test("saves the earliest failure, shrunk, though a later one came in first", async () => {
    async function runSeed(seed) {
      if (seed === seeds[1]) await setTimeout(5);
      return { counts: {}, finding: seed === seeds[0] ? undefined : findingOf(seed) };
    }
    const report = await campaign({}, { runSeed });
    expect(report).toMatchObject({ holds: false, stoppedBy: "failure", failure: { seed: seeds[1] } });
    expect(await loadTrace(report.failure.file)).toMatchObject({ seed: seeds[1], steps: [{ op: "fetch" }] });
    expect(describeCampaign(report).split("\n").at(-1).trim()).toBe(replayCommand(report.failure.file));
  });

  test("has the trace on disk while it shrinks, and leaves only the shrunk one", async () => {
    const directory = join(out, "early");
    const saved = async () => Promise.all((await readdir(directory)).map((name) => loadTrace(join(directory, name))));
    let meanwhile = [];
    async function shrink({ trace, failure }) {
      meanwhile = await saved();
      return { trace: { ...trace, steps: [] }, failure };
    }
    await campaign({ out: directory }, { shrink });
    expect(meanwhile).toMatchObject([findingOf(seeds[0]).trace]);
    expect(await saved()).toMatchObject([{ steps: [] }]);
  });

  test("keeps a failure that can be neither shrunk nor saved", async () => {
    await writeFile(join(out, "file"), "");
    const shrink = () => Promise.reject(new Error("the worker died"));
    const report = await campaign({ out: join(out, "file"), profiles: ["real"] }, { shrink });
    expect(describeCampaign(report)).toMatch(
      /not be shrunk: the worker died.*not be saved.*Order: oldest first.*fuzz -- --seed 1 --runs 1 --profile real$/s,
    );
  });

  test("ends on an interrupt with what it reached, and does not blame the run that was cut short", async () => {
    const interrupt = new AbortController();
    async function runSeed(seed) {
      if (seed !== seeds[4]) return { counts: { steps: 10 } };
      interrupt.abort();
      return { counts: { steps: 1 }, finding: findingOf(seed) };
    }
    const report = await campaign({ jobs: 1, signal: interrupt.signal }, { runSeed });
    expect(report).toMatchObject({ holds: true, stoppedBy: "interrupt", runs: 4, counts: { steps: 40 } });
  });

  test("ends when its time is spent, and does not count a run that was cut off", async () => {
    const report = await campaign({ time: 0.01 }, { runSeed: () => setTimeout(1, { counts: {}, isCutOff: true }) });
    expect(report).toMatchObject({ holds: true, stoppedBy: "time", runs: 0 });
    expect(describeCampaign(report)).toMatch(/Nothing was checked\.$/);
  });
});

test.each(["a b.json", "it's $(exit 1) `x` *;\\\n\".json", "é~#!.json"])("a shell reads the path %j back", (name) => {
  const script = `npm() { printf '%s\\0' "$@"; }; ${replayCommand(name, `/${name}`)}`;
  const words = execFileSync("sh", ["-c", script], { encoding: "utf8" }).split("\0");
  expect(words).toEqual(["run", "replay", "--", name, "--target", `/${name}`, ""]);
});

import { mkdtemp, rm } from "node:fs/promises";
import { availableParallelism, constants, tmpdir } from "node:os";
import { join } from "node:path";
import { Readable } from "node:stream";
import { Command } from "commander";
import { EXIT, UsageError } from "../../common/exit.js";
import { describeFinding } from "../../search/campaign/report.js";
import { MAX_SEED } from "../../search/campaign/seeds.js";
import { integer } from "../cli/arguments.js";
import { runProgram } from "../cli/program.js";
import { applyEdits, linkPackages } from "./copy.js";
import type { Plant } from "./plant.js";
import { PLANTS } from "./plants/index.js";
import { describeEffort, describeSummary, describeTrial, summarize } from "./report.js";
import { type Lab, type Trial, tryPlant } from "./trial.js";

interface Options {
  readonly list?: true;
  readonly baseline?: number;
  readonly hunts: number;
  readonly seed: number;
  readonly jobs: number;
  readonly control: boolean;
  readonly shrink: boolean;
  readonly json?: true;
}

const UNPLANTED: Plant = { name: "unplanted", about: "the engine as it is", edits: [] };

function select(filters: readonly string[]): readonly Plant[] {
  const unknown = filters.find((filter) => !PLANTS.some(({ name }) => name.includes(filter)));
  if (unknown !== undefined) throw new UsageError(`no plant has ${JSON.stringify(unknown)} in its name; see --list`);
  return PLANTS.filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));
}

async function list(plants: readonly Plant[], { json }: Options): Promise<boolean> {
  const staleness = ({ edits }: Plant) => applyEdits(edits).then(() => undefined, String);
  const rows = await Promise.all(plants.map(async (plant) => ({ ...plant, stale: await staleness(plant) })));
  const lines = rows.map(({ name, about, stale }) => `${name.padEnd(32)} ${stale ? `STALE ${stale}` : about}`);
  console.log(json ? JSON.stringify(rows) : lines.join("\n"));
  return rows.every(({ stale }) => !stale);
}

async function tryAll(plants: readonly Plant[], lab: Lab, { control, jobs, json }: Options): Promise<boolean> {
  const say = json ? console.error : console.log;
  const unplanted = control ? await tryPlant(UNPLANTED, { ...lab, baselineSeconds: undefined }) : undefined;
  if (unplanted && !(unplanted.verdict === "missed" && unplanted.suite)) {
    const finding = unplanted.suite?.[0].caught;
    say(`The engine fails with no bug planted.\n${finding ? describeFinding(finding) : unplanted.why}`);
    if (json) console.log(JSON.stringify({ unplanted }));
    return false;
  }
  if (unplanted?.suite) say(`With no bug planted, every promise holds: ${describeEffort(unplanted.suite[0])}.\n`);

  const trials: Trial[] = [];
  for await (const trial of Readable.from(plants).map((plant) => tryPlant(plant, lab), { concurrency: jobs })) {
    say(describeTrial(trial));
    trials.push(trial);
  }
  const summary = summarize(trials);
  console.log(json ? JSON.stringify({ summary, unplanted, trials }) : `\n${describeSummary(summary)}`);
  return summary.caught === summary.planted;
}

async function inLab(plants: readonly Plant[], options: Options): Promise<boolean> {
  const interrupt = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"] as const) {
    process.once(name, () => {
      process.exitCode = 128 + constants.signals[name];
      interrupt.abort();
    });
  }
  const { signal } = interrupt;
  const directory = await mkdtemp(join(tmpdir(), "varq-mutants-"));
  const lab = {
    directory,
    firstSeed: options.seed,
    baselineSeconds: options.baseline,
    hunts: options.hunts,
    shrinks: options.shrink,
    signal,
  };
  try {
    await linkPackages(directory);
    return await tryAll(plants, lab, options);
  } catch (error) {
    if (signal.aborted) return false;
    throw error;
  } finally {
    await rm(directory, { recursive: true, force: true, maxRetries: 5 });
  }
}

await runProgram(
  new Command("npm run mutants --")
    .description("Plants bugs in copies of the engine, one at a time, for the generated properties to catch.")
    .argument("[filters...]", "try only the plants whose name contains one of these")
    .option("--list", "describe the plants and check that each still applies, but run nothing")
    .option("--baseline <seconds>", "also give stock fc.commands this much CPU time for each bug", integer(1, 600))
    .option("--hunts <number>", "for a bug that the baseline catches, time each side this often", integer(1, 100), 7)
    .option("--seed <number>", "the first seed of each profile; npm test starts at 0", integer(0, MAX_SEED), 0)
    .option("--jobs <number>", "plants tried at once", integer(1, 1024), availableParallelism())
    .option("--no-control", "skip the check that the engine passes with no bug planted")
    .option("--no-shrink", "report the traces as they were found")
    .option("--json", "print the results, with their traces, as JSON")
    .addHelpText("after", "\nExit status: 0 if every bug is caught, 1 if not, 2 for bad usage.")
    .addHelpText("after", "\nExamples:\n  npm run mutants\n  npm run mutants -- sync leak --baseline 10")
    .exitOverride()
    .action(async (filters: string[], options: Options) => {
      const holds = await (options.list ? list : inLab)(select(filters), options);
      process.exitCode ??= holds ? EXIT.holds : EXIT.broken;
    }),
);

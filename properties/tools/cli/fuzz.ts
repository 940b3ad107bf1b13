import { Command, InvalidArgumentError } from "commander";
import { EXIT } from "../../common/exit.js";
import { runCampaign } from "../../search/campaign/campaign.js";
import { DEFAULT_OUT, DEFAULT_SECONDS, type FuzzOptions, MAX_JOBS, planOf } from "../../search/campaign/options.js";
import { openPool } from "../../search/campaign/pool.js";
import { CAMPAIGN_PROFILES } from "../../search/campaign/profiles.js";
import { showProgress } from "../../search/campaign/progress.js";
import { MAX_SEED, type Shard } from "../../search/campaign/seeds.js";
import { describeCampaign, describeCounts } from "../../search/campaign/summary.js";
import { integer } from "./arguments.js";

interface Options extends Omit<FuzzOptions, "profiles" | "signal"> {
  readonly profile?: string[];
  readonly counts?: boolean;
  readonly json?: boolean;
}

const HELP = `
Profiles:
${CAMPAIGN_PROFILES.map(({ name, about }) => `  ${name.padEnd(12)} ${about}`).join("\n")}

Examples:
  varq fuzz --time 60
  varq fuzz --seed 7 --runs 100000 --shard 2/4
  varq fuzz --target my-queue.ts`;

export const fuzzCommand: Command = new Command("fuzz")
  .description("Runs random traces, and shrinks and saves one that breaks a promise.")
  .option("--seed <s>", "repeats a campaign (default: a fresh seed)", integer(0, MAX_SEED))
  .option("--time <seconds>", `time budget (default: ${DEFAULT_SECONDS}, unless --runs is given)`, seconds)
  .option("--runs <n>", "run budget, for all shards together", integer(1, MAX_SEED))
  .option("--shard <i/n>", "take part i of n; give each part the same --seed", shard)
  .option("--profile <names>", "only these profiles, separated by commas (default: all)", names)
  .option("--jobs <n>", "worker processes (default: one for each core)", integer(1, MAX_JOBS))
  .option("--target <file>", "check the queue that this module opens, in place of the engine")
  .option("--fs <kind>", "for a target, what a power loss may do: posix (default), or only what ext4 can")
  .option("--waive <names>", "for a target, more waivers, separated by commas: looks past a known failure", names)
  .option("--out <dir>", "where a failing trace is saved", DEFAULT_OUT)
  .option("--counts", "also print how often each situation was reached")
  .option("--json", "print the result as JSON")
  .addHelpText("after", HELP)
  .action(async ({ profile, counts, json, ...options }: Options) => {
    const interrupt = new AbortController();
    const plan = planOf({ ...options, profiles: profile, signal: interrupt.signal });
    // Not `once`: npm passes on the signal that the terminal has already sent.
    for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => interrupt.abort());
    const pool = await openPool(plan);
    const progress = showProgress(plan);
    const report = await runCampaign(pool, plan, progress).finally(progress.stop);
    if (counts && !json) console.log(`${describeCounts(report)}\n`);
    console.log(json ? JSON.stringify(report) : describeCampaign(report));
    process.exitCode = EXIT[report.verdict];
  });

function seconds(text: string): number {
  if (Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Expected a number of seconds, above 0.");
}

function shard(text: string): Shard {
  const [, index, count] = /^(\d+)\/(\d+)$/.exec(text) ?? [];
  if (index === undefined) throw new InvalidArgumentError("Expected i/n, such as 2/4.");
  return { index: Number(index), count: Number(count) };
}

function names(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(",").map((name) => name.trim())];
}

import { Command, InvalidArgumentError } from "commander";
import { EXIT } from "../../common/exit.js";
import { integer } from "../cli/arguments.js";
import { runProgram } from "../cli/program.js";
import { JobError, Lab, type LabOptions } from "./lab/lab.js";
import { MIB } from "./lab/load.js";
import { describeMachine, writeDocs } from "./report/docs.js";
import type { Section } from "./report/section.js";
import { progress, render } from "./report/text.js";
import { delayed } from "./scale/delayed.js";
import { disk } from "./scale/disk.js";
import { exporting } from "./scale/export.js";
import { growth } from "./scale/growth.js";
import { soak } from "./scale/soak.js";
import { unacked } from "./scale/unacked.js";
import { type SpeedOptions, speed, WORKLOADS } from "./speed/command.js";
import { SUBJECT_NAMES } from "./subjects/index.js";

const SCALE_PARTS = { growth, unacked, disk, delayed, export: exporting };
const PART_NAMES = Object.keys(SCALE_PARTS) as (keyof typeof SCALE_PARTS)[];

interface CommonOptions extends LabOptions {
  readonly json?: boolean;
  readonly writeDocs?: boolean;
}

function listOf<Item>(parse: (text: string) => Item): (text: string) => Item[] {
  return (text) => [...new Set(text.split(",").map(parse))];
}

function oneOf<Name extends string>(names: readonly Name[]): (text: string) => Name {
  return (text) => {
    if (names.includes(text as Name)) return text as Name;
    throw new InvalidArgumentError(`Expected some of ${names.join(",")}.`);
  };
}

async function report(options: CommonOptions, measure: (lab: Lab) => AsyncIterable<Section>): Promise<void> {
  const lab = new Lab(options);
  const machine = describeMachine(lab.data);
  const words = process.argv.slice(2).filter((word) => !["--write-docs", "--json"].includes(word));
  const command = ["npm run bench", ...(words.length > 0 ? ["--", ...words] : [])].join(" ");
  const sections: Record<string, Pick<Section, "verdicts" | "data">> = {};
  progress(machine);
  try {
    for await (const section of measure(lab)) {
      sections[section.name] = { verdicts: section.verdicts, data: section.data };
      if (!options.json) console.log(`\n${render(section)}\n`);
      if (options.writeDocs && section.name !== "goals") writeDocs(section, command, machine);
      if (section.verdicts.some(({ holds }) => holds === false)) process.exitCode = EXIT.broken;
    }
  } catch (error) {
    if (!(error instanceof JobError)) throw error;
    console.error(`error: ${error.message}`);
    process.exit(EXIT.broken);
  }
  if (options.json) console.log(JSON.stringify({ command, machine, ...sections }));
  progress("done");
}

const program = new Command("npm run bench --")
  .description("Measures varq, beside its peers and at scale. Run nothing else on the machine meanwhile.")
  .addHelpText("after", "\nExit status: 0 every goal holds, 1 one falls short, 2 bad usage.")
  .addHelpText("after", "\nExample:\n  npm run bench -- speed --help")
  .exitOverride();

function subcommand(name: string, description: string, example: string): Command {
  return program
    .command(name, { isDefault: name === "speed" })
    .description(description)
    .option("--dir <directory>", "an existing directory for the queues (default: reports/ in the checkout)")
    .option("--profile <directory>", "save a CPU profile of each measuring process here")
    .option("--write-docs", "put the results in docs/performance.md")
    .option("--json", "print one JSON object")
    .addHelpText("after", `\nExample:\n  npm run bench -- ${example}`);
}

subcommand("speed", "throughput, latency and costs (the default)", "--workloads steady --sizes 256 --windows 1024")
  .option("--workloads <list>", "what to measure", listOf(oneOf(WORKLOADS)), [...WORKLOADS])
  .option("--subjects <list>", `some of ${SUBJECT_NAMES.join(",")} (default: all)`, listOf(oneOf(SUBJECT_NAMES)))
  .option("--sizes <list>", "bytes in a body (default: each workload's own)", listOf(integer(1, 64 * MIB)))
  .option(
    "--windows <list>",
    "messages per sync, or clients (default: each workload's own)",
    listOf(integer(1, 65_536)),
  )
  .option("--rounds <count>", "samples behind each median", integer(1, 1000), 3)
  .option("--sample-ms <ms>", "how long a sample publishes for", integer(1, 60_000), 200)
  .option("--heap <MiB>", "other objects that each subject's process keeps, as a real program does", integer(0, 1024))
  .option("--backlog <count>", "messages that a drain or a steady state starts with", integer(1, 100_000_000))
  .action((options: CommonOptions & SpeedOptions) => report(options, (lab) => speed(lab, options)));

subcommand("scale", "memory, reopening and disk with large backlogs", "scale --parts growth --messages 100000")
  .option("--parts <list>", "what to measure", listOf(oneOf(PART_NAMES)), PART_NAMES)
  .option("--messages <count>", "the smaller backlog; the others scale with it", integer(1000, 10_000_000), 1_000_000)
  .action((options: CommonOptions & { parts: typeof PART_NAMES; messages: number }) =>
    report(options, async function* (lab) {
      for (const part of options.parts) yield await SCALE_PARTS[part](lab, options.messages);
    }),
  );

subcommand("soak", "memory, open files and disk under a long steady load", "soak --seconds 60")
  .option("--seconds <count>", "how long", integer(1, 7 * 86_400), 600)
  .action((options: CommonOptions & { seconds: number }) =>
    report(options, async function* (lab) {
      yield await soak(lab, options.seconds);
    }),
  );

// A signal's default action would skip the handlers that remove the queues.
process.once("SIGINT", () => process.exit(130)).once("SIGTERM", () => process.exit(143));
await runProgram(program);

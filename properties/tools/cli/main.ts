#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command } from "commander";
import { EXIT } from "../../common/exit.js";
import { FROM_SOURCE } from "../../search/campaign/paste.js";
import { dropCommand, reviveCommand } from "./edit.js";
import { importCommand } from "./import.js";
import { inspectCommand } from "./inspect.js";
import { exportCommand, peekCommand } from "./peek.js";
import { runProgram } from "./program.js";
import { repairCommand } from "./repair.js";

// `npm run` moves to the package's root, but the paths on its command line are the user's.
if (FROM_SOURCE && process.env.npm_lifecycle_event === process.argv[2]) process.chdir(process.env.INIT_CWD ?? ".");

// A reader such as `head` may leave early. The command still cleans up, and its exit status is still the verdict.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  console.error(`error: The output is incomplete: ${error.message}`);
  process.exit(EXIT.badInput);
});

const program = new Command("varq")
  .description("Checks a durable queue against its model, and looks after a queue's directory.")
  .version(createRequire(import.meta.url)("varq/package.json").version)
  .addHelpText("after", "\nExit status: 0 all holds, 1 a promise is broken, 2 bad usage or input, 3 unjudged.")
  .addHelpText("after", "\nExample:\n  varq fuzz --time 60")
  .exitOverride();
const onCall = [inspectCommand, repairCommand, peekCommand, exportCommand, importCommand, dropCommand, reviveCommand];
// Loading the checker takes longer than most of these commands take to run, so skip it for them.
const suite = onCall.some((command) => command.name() === process.argv[2]) ? [] : await suiteCommands();
for (const command of [...suite, ...onCall]) {
  program.addCommand(command.copyInheritedSettings(program));
}

await runProgram(program);

async function suiteCommands(): Promise<Command[]> {
  return [
    (await import("./fuzz.js")).fuzzCommand,
    (await import("./replay.js")).replayCommand,
    (await import("./check.js")).checkCommand,
    (await import("./conform.js")).conformCommand,
  ];
}

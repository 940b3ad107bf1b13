import { type Command, CommanderError } from "commander";
import { EXIT, UsageError } from "../../common/exit.js";

/** Runs a program that was made with `exitOverride`, and gives bad usage its exit status. */
export async function runProgram(program: Command): Promise<void> {
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof UsageError) console.error(`error: ${error.message}`);
    else if (!(error instanceof CommanderError)) throw error;
    process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? EXIT.holds : EXIT.badInput;
  }
}

import { Command } from "commander";
import { dropMessages, reviveMessages } from "../../../impl/index.js";
import { integer } from "./arguments.js";
import { refuse } from "./operations.js";

interface Options {
  readonly json?: boolean;
}

export const dropCommand: Command = editingCommand("drop")
  .description("Removes ready, delayed or dead messages from a queue that is not in use.")
  .argument("<id...>", "the messages' ids, as peek shows them", addId)
  .addHelpText("after", "\nExample:\n  varq drop /var/spool/orders 17 18")
  .action(async (dir: string, ids: number[], { json }: Options) => {
    const dropped = await dropMessages(dir, ids).catch(refuse);
    console.log(json ? JSON.stringify({ dropped }) : `Dropped: ${dropped}`);
  });

export const reviveCommand: Command = editingCommand("revive")
  .description("Makes dead messages ready again, with no attempts, in a queue that is not in use.")
  .argument("[id...]", "the messages' ids; without any, every dead message", addId)
  .addHelpText("after", "\nExample:\n  varq revive /var/spool/orders")
  .action(async (dir: string, ids: number[], { json }: Options) => {
    const revived = await reviveMessages(dir, ids.length > 0 ? ids : undefined).catch(refuse);
    console.log(json ? JSON.stringify({ revived }) : `Revived: ${revived}`);
  });

function editingCommand(name: string): Command {
  return new Command(name)
    .argument("<dir>", "the queue's directory")
    .option("--json", "print the result as JSON")
    .addHelpText("after", "\nExit status: 0 done, 2 an id is not there, or the queue is in use or not there.");
}

function addId(text: string, ids: number[] = []): number[] {
  ids.push(integer(0)(text));
  return ids;
}

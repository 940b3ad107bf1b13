import { createReadStream } from "node:fs";
import { access } from "node:fs/promises";
import { Command } from "commander";
import { type Import, importQueue, QueueError } from "../../../impl/index.js";
import { UsageError } from "../../common/exit.js";
import { describeFindings, refuse } from "./operations.js";

const LINE_HELP = `
Each line is one message, such as {"body":"text"}. Its fields:
  body or bodyBase64    text, or any bytes; at most 128 MiB
  headers               an object of strings
  delayMs or dueAt      when it becomes ready: from now, or in epoch milliseconds
  ttlMs or expiresAt    when it expires, likewise
  publishedAt           epoch milliseconds; default: now
An export's id, attempts and reason are ignored, so dead messages come back ready.`;

export const importCommand: Command = new Command("import")
  .description("Publishes a file of JSON Lines to a queue that is not in use: all of it, or none.")
  .argument("<dir>", "the queue's directory")
  .argument("<file>", "what export wrote, or lines like it; - for standard input")
  .option("--create", "make the queue if there is none")
  .option("--json", "print the result as JSON")
  .addHelpText("after", LINE_HELP)
  .addHelpText("after", "\nExit status: 0 imported, 2 a bad line, a full disk, or the queue is in use or not there.")
  .addHelpText("after", "\nExample:\n  varq import /var/spool/orders orders.jsonl")
  .action(async (dir: string, file: string, options: { readonly create?: boolean; readonly json?: boolean }) => {
    // Check the file before --create makes a queue.
    if (file !== "-")
      await access(file).catch((error) => refuse(new UsageError(`Cannot read the file: ${error.message}`)));
    const result = await importQueue(dir, chunksOf(file), { create: options.create }).catch((error) => {
      if (options.create || !(error instanceof QueueError) || error.code !== "NOT_A_QUEUE") refuse(error);
      throw new UsageError(`${error.message} To make a new queue, add --create.`);
    });
    console.log(options.json ? JSON.stringify(result) : describe(result));
  });

/** Opens the file only when it is read, so that the stream cannot emit an error before anything listens. */
async function* chunksOf(file: string): AsyncIterable<Buffer> {
  yield* file === "-" ? process.stdin : createReadStream(file, { highWaterMark: 2 ** 20 });
}

function describe({ imported, firstId, delayed, expired, mended }: Import): string {
  return [
    `Imported: ${imported}${imported > 0 ? `, with ids ${firstId} to ${firstId + imported - 1}` : ""}`,
    ...(delayed > 0 ? [`Not due yet: ${delayed}`] : []),
    ...(expired > 0 ? [`Past their deadline, and never to be delivered: ${expired}`] : []),
    ...describeFindings("Mended", mended),
  ].join("\n");
}

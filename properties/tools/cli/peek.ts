import { Command, Option } from "commander";
import {
  type BrowseSource,
  exportQueue,
  isText,
  peekQueue,
  printable,
  QueueError,
  type StoredMessage,
} from "../../../impl/index.js";
import { EXIT } from "../../common/exit.js";
import { integer } from "./arguments.js";
import { refuse } from "./operations.js";

const SHOWN_CHARACTERS = 1000;
const SHOWN_BYTES = 48;
const BLIND_SPOT = "Transient messages cannot be seen from here, and unacked ones count as ready.";

interface Options {
  readonly dead?: boolean;
  readonly delayed?: boolean;
}

export const peekCommand: Command = readingCommand("peek", "Shows a queue's first messages.")
  .option("--limit <n>", "how many to show", integer(1), 10)
  .option("--json", "print them whole, as export does")
  .addHelpText("after", "\nExample:\n  varq peek /var/spool/orders --dead --limit 3")
  .action((dir: string, options: Options & { readonly limit: number; readonly json?: boolean }) => {
    const [from, { limit }] = [sourceOf(options), options];
    return print(options.json ? exportQueue(dir, { from, limit }) : describeAll(peekQueue(dir, { from, limit }), from));
  });

export const exportCommand: Command = readingCommand("export", "Writes a queue's ready messages as JSON Lines.")
  .addHelpText("after", "\nExample:\n  varq export /var/spool/orders --dead > dead.jsonl")
  .action((dir: string, options: Options) => print(exportQueue(dir, { from: sourceOf(options) })));

function readingCommand(name: string, description: string): Command {
  return new Command(name)
    .description(`${description} Changes nothing, and works while it is in use.`)
    .argument("<dir>", "the queue's directory")
    .addOption(new Option("--dead", "the dead messages instead of the ready ones").conflicts("delayed"))
    .option("--delayed", "the delayed messages instead of the ready ones")
    .addHelpText("after", `\n${BLIND_SPOT}`)
    .addHelpText("after", "\nExit status: 0 done, 1 damage hides messages, 2 not a queue, or the output failed.");
}

function sourceOf({ dead, delayed }: Options): BrowseSource {
  return dead ? "dead" : delayed ? "delayed" : "ready";
}

/** Writes with backpressure, and stops once the reader has closed the pipe. */
async function print(pieces: AsyncIterable<string>): Promise<void> {
  try {
    for await (const piece of pieces) {
      if (await new Promise((resolve) => process.stdout.write(piece, resolve))) return;
    }
  } catch (error) {
    if (!(error instanceof QueueError) || error.code !== "CORRUPT") refuse(error);
    console.error(`error: ${error.message}`);
    process.exitCode = EXIT.broken;
  }
}

async function* describeAll(messages: AsyncIterable<StoredMessage>, from: BrowseSource): AsyncIterable<string> {
  let count = 0;
  for await (const message of messages) {
    count++;
    yield describe(message);
  }
  yield `${count === 0 ? `No ${from} messages. ` : ""}${BLIND_SPOT}\n`;
}

function describe({ id, publishedAt, attempts, dueAt, expiresAt, reason, headers, body }: StoredMessage): string {
  const times = Object.entries({ published: publishedAt, due: dueAt, expires: expiresAt }).flatMap(([name, ms]) =>
    ms === undefined ? [] : `${name} ${new Date(ms).toJSON() ?? "never"}`,
  );
  return [
    [`id ${id}`, `${body.length} bytes`, `attempts ${attempts}`, ...times].join(", "),
    ...(reason === undefined ? [] : [`  reason  ${printable(reason)}`]),
    ...Object.entries(headers).map(([name, value]) => `  header  ${printable(name)}: ${shorten(value)}`),
    isText(body) ? `  body    ${shorten(body.toString("utf8", 0, 4 * SHOWN_CHARACTERS))}` : `  bytes   ${hexOf(body)}`,
    "\n",
  ].join("\n");
}

function shorten(text: string): string {
  return `${printable(text.slice(0, SHOWN_CHARACTERS))}${text.length > SHOWN_CHARACTERS ? " ..." : ""}`;
}

function hexOf(body: Buffer): string {
  return `${body.toString("hex", 0, SHOWN_BYTES)}${body.length > SHOWN_BYTES ? " ..." : ""}`;
}

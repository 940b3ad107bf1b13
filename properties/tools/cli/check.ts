import { Command, Option } from "commander";
import { EXIT, UsageError } from "../../common/exit.js";
import { DEFAULT_OUT } from "../../search/campaign/options.js";
import type { Bounds } from "../../search/explore/actions.js";
import { ENCODING_LIMITS } from "../../search/explore/encoding.js";
import { MISREADINGS } from "../../search/explore/misreadings.js";
import {
  DEEP_RETRY_SEARCH,
  DEEP_SEARCH,
  ENGINE_RETRY_SEARCHES,
  ENGINE_SEARCHES,
  REFUTING_SEARCH,
  RETRY_SEARCHES,
  USUAL_SEARCHES,
} from "../../search/explore/plans.js";
import { integer } from "./arguments.js";

import { type AnyBounds, type Options, runSearch, type Say, type Search } from "./check-searches.js";

const orAny = (least: number, most?: number) => (text: string) =>
  text === "any" ? Infinity : integer(least, most)(text);

export const checkCommand: Command = new Command("check")
  .summary("Explores every state of the model within bounds.")
  .description(
    "Explores every state of the model within bounds, and runs the transitions of smaller bounds on the engine.\n" +
      "With no options it makes several searches. Otherwise it makes one, and prints the bounds that it used.",
  )
  .option("--messages <n>", "messages at one time", integer(1, ENCODING_LIMITS.messages))
  .option("--page-entries <n>", "index entries in a page", integer(1, ENCODING_LIMITS.pageEntries))
  .option("--crashes <n>", 'crashes in one run, or "any"', orAny(0, ENCODING_LIMITS.crashes))
  .option("--empty-bodies", "publish empty bodies too")
  .addOption(new Option("--deep", "the largest search, which takes minutes").conflicts(["engine", "misreading"]))
  .addOption(new Option("--engine", "run each transition on the engine").conflicts("misreading"))
  .addOption(
    new Option("--retries", "explore delays, deadlines and burial instead of the lanes").conflicts([
      "misreading",
      "pageEntries",
      "crashes",
      "emptyBodies",
    ]),
  )
  .option("--ticks <n>", "with --retries: readings that the wall clock moves among", integer(1, 8))
  .addOption(
    new Option("--attempts <n>", "with --retries: deliveries of one message")
      .argParser(integer(1, 8))
      .conflicts("engine"),
  )
  .addOption(
    new Option("--unflushed <n>", "with --retries: changes that a crash may undo")
      .argParser(integer(1, 8))
      .conflicts("engine"),
  )
  .option("--depth <n>", 'with --engine: transitions from the empty queue, or "any"', orAny(1))
  .addOption(new Option("--misreading <name>", "refute a misreading of the rules").choices(Object.keys(MISREADINGS)))
  .option("--out <dir>", "where a counterexample is saved", DEFAULT_OUT)
  .option("--json", "print the result as JSON")
  .addHelpText("after", "\nExample:\n  varq check --messages 4 --page-entries 2 --crashes 0")
  .action(async (options: Options) => {
    const say: Say = options.json ? () => {} : console.log;
    const searches: Search[] = [];
    for (const bounds of searchesFor(options)) {
      searches.push(await runSearch(bounds, options, say));
      if (searches.at(-1)?.failure) break;
    }
    const holds = searches.every(({ failure }) => failure === undefined);
    if (holds) say("Every promise holds within these bounds.");
    if (options.json)
      console.log(JSON.stringify({ holds, searches }, (_, value) => (value === Infinity ? "any" : value)));
    process.exitCode = holds ? EXIT.holds : EXIT.broken;
  });

function searchesFor(options: Options): readonly AnyBounds[] {
  const { deep, engine, retries, misreading, out: _out, json: _json, ...given } = options;
  if (given.depth !== undefined && !engine) throw new UsageError("--depth needs --engine: the model is explored whole");
  for (const name of ["ticks", "attempts", "unflushed"]) {
    if (name in given && !retries) throw new UsageError(`--${name} needs --retries`);
  }
  const usual = usualSearches(options);
  return Object.keys(given).length === 0 ? usual : [{ ...(usual[0] as Bounds), ...given }];
}

function usualSearches({ deep, engine, retries, misreading }: Options): readonly AnyBounds[] {
  if (retries) return engine ? ENGINE_RETRY_SEARCHES : deep ? [DEEP_RETRY_SEARCH] : RETRY_SEARCHES;
  if (engine) return ENGINE_SEARCHES;
  if (deep || misreading) return [deep ? DEEP_SEARCH : REFUTING_SEARCH];
  return [...USUAL_SEARCHES, ...RETRY_SEARCHES, ...ENGINE_SEARCHES, ...ENGINE_RETRY_SEARCHES.slice(0, 1)];
}

import { Command, Option } from "commander";
import { EXIT, UsageError } from "../../common/exit.js";
import type { Failure, Finding } from "../../drivers/engine/result.js";
import { DEFAULT_OUT } from "../../search/campaign/options.js";
import { replayCommand } from "../../search/campaign/paste.js";
import { describeFinding, saveFinding } from "../../search/campaign/report.js";
import type { Bounds } from "../../search/explore/actions.js";
import { describeCounterexample, findingOf } from "../../search/explore/counterexample.js";
import { describeBounds, describeTally } from "../../search/explore/describe.js";
import { ENCODING_LIMITS } from "../../search/explore/encoding.js";
import { DELIVERY_ORDER_ALONE } from "../../search/explore/invariants.js";
import { MISREADINGS } from "../../search/explore/misreadings.js";
import { type EngineBounds, exploreOnEngine } from "../../search/explore/on-engine.js";
import {
  DEEP_SEARCH,
  ENGINE_SEARCHES,
  REFUTING_SEARCH,
  RETRY_SEARCHES,
  USUAL_SEARCHES,
} from "../../search/explore/plans.js";
import { exploreRetries, type RetryBounds } from "../../search/explore/retries.js";
import { explore, type Tally } from "../../search/explore/search.js";
import { integer } from "./arguments.js";

interface Options extends Partial<EngineBounds> {
  readonly deep?: boolean;
  readonly engine?: boolean;
  readonly retries?: boolean;
  readonly ticks?: number;
  readonly misreading?: keyof typeof MISREADINGS;
  readonly out: string;
  readonly json?: boolean;
}

interface Search extends Tally {
  readonly subject: string;
  readonly bounds: Bounds | RetryBounds;
  readonly unreached: readonly string[];
  readonly failure?: Failure;
  readonly file?: string | undefined;
}

type Say = (text: string) => void;

const PROGRESS_MS = 5000;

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
  .addOption(new Option("--deep", "over 10 million states, which takes minutes").conflicts(["engine", "misreading"]))
  .addOption(new Option("--engine", "run each transition on the engine").conflicts("misreading"))
  .addOption(
    new Option("--retries", "explore delays, deadlines and burial, on the spec and the engine together").conflicts([
      "deep",
      "engine",
      "misreading",
      "pageEntries",
      "crashes",
      "emptyBodies",
    ]),
  )
  .option("--ticks <n>", "with --retries: readings that the wall clock moves among", integer(1, 8))
  .option("--depth <n>", 'with --engine or --retries: transitions from the empty queue, or "any"', orAny(1))
  .addOption(new Option("--misreading <name>", "refute a misreading of the rules").choices(Object.keys(MISREADINGS)))
  .option("--out <dir>", "where a counterexample is saved", DEFAULT_OUT)
  .option("--json", "print the result as JSON")
  .addHelpText("after", "\nExample:\n  varq check --messages 4 --page-entries 2 --crashes 0")
  .action(async (options: Options) => {
    const say: Say = options.json ? () => {} : console.log;
    const searches: Search[] = [];
    for (const bounds of searchesFor(options)) {
      if ("ticks" in bounds) searches.push(await searchRetries(bounds, options, say));
      else if ("depth" in bounds) searches.push(await searchEngine(bounds, options, say));
      else searches.push(await searchModel(bounds, options, say));
      if (searches.at(-1)?.failure) break;
    }
    const holds = searches.every(({ failure }) => failure === undefined);
    if (holds) say("Every promise holds within these bounds.");
    if (options.json)
      console.log(JSON.stringify({ holds, searches }, (_, value) => (value === Infinity ? "any" : value)));
    process.exitCode = holds ? EXIT.holds : EXIT.broken;
  });

function searchesFor(options: Options): readonly (Bounds | EngineBounds | RetryBounds)[] {
  const { deep, engine, retries, misreading, out: _out, json: _json, ...given } = options;
  if (given.depth !== undefined && !engine && !retries) {
    throw new UsageError("--depth needs --engine or --retries: the model is explored whole");
  }
  if (given.ticks !== undefined && !retries) throw new UsageError("--ticks needs --retries");
  if (retries)
    return Object.keys(given).length === 0 ? RETRY_SEARCHES : [{ ...(RETRY_SEARCHES[0] as RetryBounds), ...given }];
  const usual = engine
    ? ENGINE_SEARCHES
    : deep
      ? [DEEP_SEARCH]
      : misreading
        ? [REFUTING_SEARCH]
        : [...USUAL_SEARCHES, ...ENGINE_SEARCHES, ...RETRY_SEARCHES.slice(1)];
  return Object.keys(given).length === 0 ? usual : [{ ...(usual[0] as Bounds), ...given }];
}

async function searchModel(bounds: Bounds, options: Options, say: Say): Promise<Search> {
  const misreading = options.misreading && MISREADINGS[options.misreading];
  say(`${misreading ? `If ${misreading.claim}` : "The model"}: ${describeBounds(bounds)}`);
  const variant = misreading && { rules: misreading.rules, invariants: DELIVERY_ORDER_ALONE };
  const { counterexample, ...found } = explore(bounds, { ...variant, onProgress: progressLines() });
  const search = { subject: options.misreading ?? "model", bounds, ...found };
  say(`  ${describeTally(found)}${found.fullStates > 0 ? `; ${found.fullStates} states fill all five lanes` : ""}`);
  if (counterexample === undefined) return sayUnreached(search, say);

  const finding = findingOf(counterexample, bounds.pageEntries, misreading?.claim);
  const file = await save(finding, options);
  say(describeCounterexample(counterexample));
  if (file) say(`See what the engine does there with:\n  ${replayCommand(file)}`);
  return { ...search, failure: finding.failure, file };
}

async function searchEngine(bounds: EngineBounds, options: Options, say: Say): Promise<Search> {
  say(`The engine: ${describeBounds(bounds)}${bounds.depth === Infinity ? "" : `, to depth ${bounds.depth}`}`);
  const { finding, ...found } = await exploreOnEngine(bounds, progressLines());
  const search = { subject: "engine", bounds, ...found };
  say(`  ${describeTally(found)}, in ${found.traces.toLocaleString("en")} traces`);
  if (finding === undefined) return sayUnreached(search, say);

  const file = await save(finding, options);
  say(describeFinding(finding, file));
  return { ...search, failure: finding.failure, file };
}

async function searchRetries(bounds: RetryBounds, options: Options, say: Say): Promise<Search> {
  const depth = bounds.depth === Infinity ? "" : `, to depth ${bounds.depth}`;
  say(`Delays, deadlines and burial: --messages ${bounds.messages} --ticks ${bounds.ticks}${depth}`);
  const { finding, ...found } = await exploreRetries(bounds, progressLines());
  const search = { subject: "retries", bounds, unreached: [], ...found };
  say(`  ${describeTally(found)}`);
  if (finding === undefined) return search;

  const file = await save(finding, options);
  say(describeFinding(finding, file));
  return { ...search, failure: finding.failure, file };
}

/** A directory that cannot be written must not hide what was found. */
function save(finding: Finding, { out }: Options): Promise<string | undefined> {
  return saveFinding(finding, out).catch((error: Error) => {
    console.error(`The trace could not be saved: ${error.message}`);
    return undefined;
  });
}

function sayUnreached(search: Search, say: Say): Search {
  if (search.unreached.length > 0) say(`  beyond these bounds: ${search.unreached.join(", ")}`);
  return search;
}

/** On standard error, which leaves the result alone on standard output. */
function progressLines(): (tally: Tally) => void {
  const startMs = performance.now();
  let dueMs = PROGRESS_MS;
  return (tally) => {
    const elapsedMs = performance.now() - startMs;
    if (elapsedMs < dueMs) return;
    dueMs = elapsedMs + PROGRESS_MS;
    console.error(`  after ${Math.round(elapsedMs / 1000)} s: ${describeTally(tally)}`);
  };
}

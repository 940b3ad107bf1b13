import { Command, Option } from "commander";
import { DEFAULT_OUT } from "../campaign/options.js";
import { replayCommand } from "../campaign/paste.js";
import type { Bounds } from "../explore/actions.js";
import { describeCounterexample, traceOf } from "../explore/counterexample.js";
import { ENCODING_LIMITS } from "../explore/encoding.js";
import { DELIVERY_ORDER_ALONE } from "../explore/invariants.js";
import { MISREADINGS } from "../explore/misreadings.js";
import { DEEP_SEARCH, REFUTING_SEARCH, USUAL_SEARCHES } from "../explore/plans.js";
import { explore, type Tally } from "../explore/search.js";
import { saveFinding } from "../run/report.js";
import { integer } from "./arguments.js";
import { EXIT } from "./exit.js";

interface Options extends Partial<Bounds> {
  readonly deep?: boolean;
  readonly misreading?: keyof typeof MISREADINGS;
  readonly out: string;
  readonly json?: boolean;
}

const PROGRESS_MS = 5000;

export const checkCommand: Command = new Command("check")
  .description("Explores every state of the model within bounds.")
  .option("--messages <n>", "messages at one time", integer(1, ENCODING_LIMITS.messages))
  .option("--page-entries <n>", "index entries in a page", integer(1, ENCODING_LIMITS.pageEntries))
  .option("--crashes <n>", 'crashes in one run, or "any"', (text) =>
    text === "any" ? Infinity : integer(0, ENCODING_LIMITS.crashes)(text),
  )
  .option("--empty-bodies", "publish empty bodies too")
  .option("--deep", "over 10 million states, which takes minutes")
  .addOption(
    new Option("--misreading <name>", "refute a popular misreading of the rules").choices(Object.keys(MISREADINGS)),
  )
  .option("--out <dir>", "where a counterexample is saved", DEFAULT_OUT)
  .option("--json", "print the result as JSON")
  .addHelpText("after", "\nExample:\n  varq check --messages 4 --page-entries 2 --crashes 0")
  .action(async (options: Options) => {
    const searches = [];
    for (const bounds of searchesFor(options)) {
      searches.push(await searchModel(bounds, options));
      if (searches.at(-1)?.file !== undefined) break;
    }
    const holds = searches.every(({ file }) => file === undefined);
    console.log(options.json ? JSON.stringify({ holds, searches }) : holds ? "Everything holds." : "");
    process.exitCode = holds ? EXIT.holds : EXIT.broken;
  });

/** With no bound given, the usual searches; otherwise one. */
function searchesFor({ deep, misreading, out: _out, json: _json, ...given }: Options): readonly Bounds[] {
  if (!deep && !misreading && Object.keys(given).length === 0) return USUAL_SEARCHES;
  return [{ ...(deep ? DEEP_SEARCH : misreading ? REFUTING_SEARCH : (USUAL_SEARCHES[0] as Bounds)), ...given }];
}

async function searchModel(bounds: Bounds, options: Options) {
  const say = options.json ? () => {} : console.log;
  const misreading = options.misreading && MISREADINGS[options.misreading];
  say(JSON.stringify(bounds));
  let dueMs = performance.now() + PROGRESS_MS;
  const exploration = explore(bounds, {
    ...(misreading && { rules: misreading.rules, invariants: DELIVERY_ORDER_ALONE }),
    onProgress(tally) {
      if (performance.now() < dueMs) return;
      dueMs = performance.now() + PROGRESS_MS;
      console.error(`  ... ${describeTally(tally)}`);
    },
  });
  say(describeTally(exploration));
  const { counterexample } = exploration;
  if (counterexample === undefined) return { bounds, ...exploration, file: undefined };
  const trace = traceOf(counterexample, bounds.pageEntries, misreading?.claim);
  const file = await saveFinding({ trace, failure: { ...counterexample.violation, stepIndex: 0 } }, options.out);
  say(`${describeCounterexample(counterexample)}\n${replayCommand(file)}`);
  return { bounds, ...exploration, file };
}

function describeTally({ states, transitions, depth }: Tally): string {
  return `${states.toLocaleString("en")} states, ${transitions.toLocaleString("en")} transitions, depth ${depth}`;
}

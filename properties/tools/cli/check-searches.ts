import type { Failure, Finding } from "../../drivers/engine/result.js";
import { replayCommand } from "../../search/campaign/paste.js";
import { describeFinding, saveFinding } from "../../search/campaign/report.js";
import type { Bounds } from "../../search/explore/actions.js";
import { describeCounterexample, findingOf } from "../../search/explore/counterexample.js";
import { describeBounds, describeDepth, describeRetryBounds, describeTally } from "../../search/explore/describe.js";
import { DELIVERY_ORDER_ALONE } from "../../search/explore/invariants.js";
import { MISREADINGS } from "../../search/explore/misreadings.js";
import { type EngineBounds, exploreOnEngine } from "../../search/explore/on-engine.js";
import { type EngineRetryBounds, exploreRetriesOnEngine } from "../../search/explore/retries/on-engine.js";
import type { RetryBounds } from "../../search/explore/retries/questions.js";
import { exploreRetries } from "../../search/explore/retries/search.js";
import { explore, type Tally } from "../../search/explore/search.js";

export interface Options extends Partial<EngineBounds & RetryBounds> {
  readonly deep?: boolean;
  readonly engine?: boolean;
  readonly retries?: boolean;
  readonly misreading?: keyof typeof MISREADINGS;
  readonly out: string;
  readonly json?: boolean;
}

export interface Search extends Tally {
  readonly subject: string;
  readonly bounds: AnyBounds;
  readonly unreached: readonly string[];
  readonly failure?: Failure;
  readonly file?: string | undefined;
}

export type AnyBounds = Bounds | EngineBounds | RetryBounds | EngineRetryBounds;
export type Say = (text: string) => void;

const PROGRESS_MS = 5000;

export function runSearch(bounds: AnyBounds, options: Options, say: Say): Search | Promise<Search> {
  if ("attempts" in bounds) return searchRetries(bounds, say);
  if ("ticks" in bounds) return searchEngineRetries(bounds, options, say);
  return "depth" in bounds ? searchEngine(bounds, options, say) : searchModel(bounds, options, say);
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
  say(`The engine: ${describeBounds(bounds)}${describeDepth(bounds.depth)}`);
  const { finding, ...found } = await exploreOnEngine(bounds, progressLines());
  const search = { subject: "engine", bounds, ...found };
  say(`  ${describeTally(found)}, in ${found.traces.toLocaleString("en")} traces`);
  if (finding === undefined) return sayUnreached(search, say);

  const file = await save(finding, options);
  say(describeFinding(finding, file));
  return { ...search, failure: finding.failure, file };
}

function searchRetries(bounds: RetryBounds, say: Say): Search {
  say(`Delays, deadlines and burial in the spec: ${describeRetryBounds(bounds)}`);
  const { counterexample, ...found } = exploreRetries(bounds, { onProgress: progressLines() });
  const search = { subject: "retries", bounds, unreached: [], ...found };
  say(`  ${describeTally(found)}; ${found.refused.toLocaleString("en")} wrong answers refused`);
  if (counterexample === undefined) return search;

  const { promise, path } = counterexample;
  say([`The spec allows a path that breaks "${promise}":`, ...path].join("\n  "));
  const actual = `it allows: ${path.join("; ")}`;
  return { ...search, failure: { promise, stepIndex: path.length - 1, expected: "the spec refuses", actual } };
}

async function searchEngineRetries(bounds: EngineRetryBounds, options: Options, say: Say): Promise<Search> {
  say(`Delays, deadlines and burial on the engine: ${describeRetryBounds(bounds)}${describeDepth(bounds.depth)}`);
  const { finding, ...found } = await exploreRetriesOnEngine(bounds, progressLines());
  const search = { subject: "engine-retries", bounds, unreached: [], ...found };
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
  if (search.unreached.length > 0)
    say(`  hand-overs between lanes that these bounds are too small to reach: ${search.unreached.join(", ")}`);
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

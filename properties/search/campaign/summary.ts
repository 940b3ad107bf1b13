import { counted } from "../../common/counted.js";
import { coverageTable } from "../../drivers/engine/coverage.js";
import type { Counts } from "../../drivers/engine/result.js";
import type { Unjudged } from "../../drivers/subject.js";
import type { FuzzReport } from "./campaign.js";
import type { CampaignFailure, Replays } from "./follow-up.js";
import { describeFinding } from "./report.js";

const HEADLINES = ["step", "crash image", "real kill"];
const SHOWN_REASONS = 5;

export function tally(runs: number, counts: Counts): string {
  const totals = HEADLINES.map((noun) => ({ noun, count: counts[`${noun}s`] ?? 0 })).filter(({ count }) => count > 0);
  return [counted(runs, "run"), ...totals.map(({ noun, count }) => counted(count, noun))].join(", ");
}

/** A few lines that end with the verdict, or with the command that shows the failure again. */
export function describeCampaign(report: FuzzReport): string {
  const { seed, runs, seconds, counts, notes } = report;
  return [`Seed ${seed}: ${tally(runs, counts)} in ${seconds.toFixed(1)} s.`, ...notes, ...verdictOf(report)].join(
    "\n",
  );
}

/** How often each situation was reached. */
export function describeCounts({ counts, target }: FuzzReport): string {
  return coverageTable(counts, target === undefined ? undefined : []);
}

function verdictOf({ failure, unjudged, stoppedBy }: FuzzReport): string[] {
  if (failure) return ["", ...describeFailure(failure)];
  if (unjudged.length === 0) return [`${stoppedBy === "interrupt" ? "Interrupted. " : ""}Every promise held.`];
  return describeUnjudged(unjudged);
}

export function describeUnjudged(unjudged: readonly Unjudged[]): string[] {
  const shown = unjudged.slice(0, SHOWN_REASONS).flatMap(({ reason, wayOut }) => [reason, `  ${wayOut}`]);
  return [...shown, "Unjudged: no promise was seen broken, but not all of them were checked."];
}

function describeFailure(failure: CampaignFailure): string[] {
  const { trace, file, historyFile, replays, explanation, promise, expected, actual, command } = failure;
  return [
    trace
      ? describeFinding({ trace, failure })
      : `Broken promise: ${promise}\n  expected: ${expected}\n  actual:   ${actual}`,
    ...(explanation ? [explanation] : []),
    ...(replays ? [describeReplays(replays)] : []),
    ...(historyFile ? [`What was seen is in ${historyFile}.`] : []),
    file === undefined ? "Run its seed again with:" : "Replay it with:",
    `  ${command}`,
  ];
}

function describeReplays({ tried, failed }: Replays): string {
  if (tried === 0) return "No replay of it finished.";
  if (failed === 0) return `It did not repeat in ${counted(tried, "replay")}, but it was seen once.`;
  return `It failed again in ${failed} of ${counted(tried, "replay")}.`;
}

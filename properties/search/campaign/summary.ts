import { coverageTable } from "../../drivers/engine/coverage.js";
import { describeFinding } from "../../drivers/engine/report.js";
import type { Counts } from "../../drivers/engine/result.js";
import { counted } from "../../tools/viewer/browser/format.js";
import type { CampaignFailure, FuzzReport } from "./campaign.js";

const HEADLINES = ["step", "crash image", "real kill"];

export function tally(runs: number, counts: Counts): string {
  const totals = HEADLINES.map((noun) => ({ noun, count: counts[`${noun}s`] ?? 0 })).filter(({ count }) => count > 0);
  return [counted(runs, "run"), ...totals.map(({ noun, count }) => counted(count, noun))].join(", ");
}

/** What a campaign reached, or the failure that ended it, whose command comes last. */
export function describeCampaign(report: FuzzReport): string {
  const { seed, target, stoppedBy, runs, seconds, counts, notes, failure } = report;
  const total = `Seed ${seed}: ${tally(runs, counts)} in ${seconds.toFixed(1)} s.`;
  if (failure) return [total, ...notes, "", describeFailure(failure, target)].join("\n");
  const verdict = runs === 0 ? "Nothing was checked." : "Every promise held.";
  return [
    coverageTable(counts, target === undefined ? undefined : []),
    "",
    ...notes,
    total,
    stoppedBy === "interrupt" ? `Interrupted. ${verdict}` : verdict,
  ].join("\n");
}

function describeFailure(failure: CampaignFailure, target: string | undefined): string {
  const { trace, file, promise, expected, actual, command } = failure;
  if (trace && file !== undefined) return describeFinding({ trace, failure }, file, target);
  const what = trace
    ? describeFinding({ trace, failure })
    : `Broken promise: ${promise}\n  expected: ${expected}\n  actual:   ${actual}`;
  return `${what}\nRun its seed again with:\n  ${command}`;
}

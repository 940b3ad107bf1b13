// The commands as functions that reject unless the verdict is `holds`, so that a test cannot forget to check it.

import type { Failure, RunResult } from "../../drivers/engine/result.js";
import { runTrace } from "../../drivers/engine/run-trace.js";
import type { Outcome, Unjudged } from "../../drivers/subject.js";
import { loadTrace } from "../../trace/file.js";
import { parseTrace } from "../../trace/parse.js";
import type { Trace } from "../../trace/schema.js";
import { openTarget, requireTarget } from "../target/target.js";
import { type FuzzReport, runCampaign } from "./campaign.js";
import { type FuzzOptions, planOf } from "./options.js";
import { openPool } from "./pool.js";
import { describeFinding } from "./report.js";
import { describeCampaign } from "./summary.js";

/** Its message is the report that the command prints. */
export class BrokenPromiseError extends Error {
  override readonly name = "BrokenPromiseError";
  readonly failure: Failure;

  constructor(report: string, failure: Failure) {
    super(report);
    this.failure = failure;
  }
}

/** No promise was seen broken, but something that was not waived could not be checked. */
export class UnjudgedError extends Error {
  override readonly name = "UnjudgedError";
  readonly unjudged: readonly Unjudged[];

  constructor(report: string, unjudged: readonly Unjudged[]) {
    super(report);
    this.unjudged = unjudged;
  }
}

/** `varq fuzz`. Gives what the campaign reached. */
export async function fuzz(options: FuzzOptions = {}): Promise<FuzzReport> {
  const plan = planOf(options);
  const report = await runCampaign(await openPool(plan), plan);
  if (report.failure) throw new BrokenPromiseError(describeCampaign(report), report.failure);
  if (!report.holds) throw new UnjudgedError(describeCampaign(report), report.unjudged);
  return report;
}

export interface ReplayOptions {
  readonly target?: string | undefined;
}

/** `varq replay`, of a file or of a trace. */
export async function replay(source: string | Trace, { target }: ReplayOptions = {}): Promise<RunResult> {
  const file = typeof source === "string" ? source : undefined;
  const trace = file === undefined ? parseTrace(source, "trace") : await loadTrace(file);
  requireTarget(trace, file ?? "trace", target);
  const opened = target === undefined ? undefined : await openTarget(target);
  const result: RunResult & Outcome = await (opened?.run(trace) ?? runTrace(trace)).finally(() => opened?.close());
  const { failure, unjudged = [], explanation } = result;
  if (failure) {
    const report = describeFinding({ trace, failure }, file, target);
    throw new BrokenPromiseError([report, explanation].filter(Boolean).join("\n\n"), failure);
  }
  const gaps = unjudged.map(({ reason, wayOut }) => `${reason} ${wayOut}`);
  if (gaps.length > 0) throw new UnjudgedError(gaps.join("\n"), unjudged);
  return result;
}

// The commands as calls that reject unless the verdict is `holds`, so that a test cannot forget to look.

import type { Failure, RunResult } from "../../drivers/engine/result.js";
import { runTrace } from "../../drivers/engine/run-trace.js";
import type { Unjudged } from "../../drivers/subject.js";
import { openTarget } from "../../drivers/target/index.js";
import { loadTrace } from "../../trace/file.js";
import { parseTrace } from "../../trace/parse.js";
import type { Trace } from "../../trace/schema.js";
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
  const opened = target === undefined ? undefined : await openTarget(target);
  const result = await (opened?.run(trace) ?? runTrace(trace)).finally(() => opened?.close());
  const { failure } = result;
  if (failure) throw new BrokenPromiseError(describeFinding({ trace, failure }, file, target), failure);
  return result;
}

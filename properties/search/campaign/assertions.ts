// The commands as calls that reject when a promise is broken, so that a test cannot forget to look.
import { describeFinding } from "../../drivers/engine/report.js";
import type { Failure, RunResult } from "../../drivers/engine/result.js";
import { runTrace } from "../../drivers/engine/run-trace.js";
import { openTarget } from "../../drivers/target/index.js";
import { loadTrace } from "../../trace/file.js";
import { parseTrace } from "../../trace/parse.js";
import type { Trace } from "../../trace/schema.js";
import { type FuzzReport, openSubject, runCampaign } from "./campaign.js";
import { type FuzzOptions, planOf } from "./options.js";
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

/** `varq fuzz`. Gives what the campaign reached. */
export async function fuzz(options: FuzzOptions = {}): Promise<FuzzReport> {
  const plan = planOf(options);
  const report = await runCampaign(await openSubject(plan), plan);
  if (report.failure) throw new BrokenPromiseError(describeCampaign(report), report.failure);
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

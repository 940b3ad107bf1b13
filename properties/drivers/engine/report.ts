import { createHash } from "node:crypto";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import { replayCommand } from "../../search/campaign/paste.js";
import { formatTrace, saveTrace } from "../../trace/file.js";
import { describeStep } from "../../trace/steps.js";
import type { Finding } from "./result.js";

const SHOWN_STEPS = 30;

/** The promise, the step, expected against actual, the steps that led there and, given the file, a command to paste. */
export function describeFinding({ trace, failure }: Finding, file?: string, target?: string): string {
  const { promise, stepIndex, expected, actual } = failure;
  const failing = trace.steps[stepIndex];
  const first = Math.max(0, stepIndex + 1 - SHOWN_STEPS);
  const steps = trace.steps.slice(first, stepIndex + 1).map((step, offset) => {
    const index = first + offset;
    return `  ${index === stepIndex ? ">" : " "} ${String(index + 1).padStart(3)}  ${describeStep(step)}`;
  });
  return [
    `Broken promise: ${promise}`,
    failing
      ? `  at step:  ${stepIndex + 1}, ${describeStep(failing)}`
      : "  at step:  the closing checks, after the last step",
    `  expected: ${expected}`,
    `  actual:   ${actual}`,
    ...(trace.options ? [`  options:  ${JSON.stringify(trace.options)}`] : []),
    ...steps,
    ...(file === undefined ? [] : ["Replay it with:", `  ${replayCommand(file, target)}`]),
  ].join("\n");
}

/** Saves the trace under a name made from its content, so that finding it twice leaves one file. Gives the path. */
export async function saveFinding({ trace, failure }: Finding, directory: string, replaces?: string): Promise<string> {
  const { version, about = `Broke this promise: ${failure.promise}.`, ...rest } = trace;
  const saved = { version, about, ...rest };
  const family = failure.promise.match(/^[a-z]+/i)?.[0].toLowerCase() ?? "failure";
  const digest = createHash("sha256").update(formatTrace(saved)).digest("hex").slice(0, 8);
  const file = join(directory, `${family}-${digest}.json`);
  await saveTrace(file, saved);
  if (replaces !== undefined && replaces !== file) await rm(replaces, { force: true });
  return file;
}

import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Finding } from "../../drivers/engine/result.js";
import { formatTrace } from "../../trace/file.js";
import { describeStep } from "../../trace/steps.js";
import { replayCommand } from "./paste.js";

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

/** Names the file by its content, so that finding it twice leaves one file. Synchronous, for the watchdog. */
export function saveFindingNow({ trace, failure }: Finding, directory: string): string {
  const { version, about = `Broke this promise: ${failure.promise}.`, ...rest } = trace;
  const text = formatTrace({ version, about, ...rest });
  const family = failure.promise.match(/^[a-z]+/i)?.[0].toLowerCase() ?? "failure";
  const file = join(directory, `${family}-${createHash("sha256").update(text).digest("hex").slice(0, 8)}.json`);
  mkdirSync(directory, { recursive: true });
  writeFileSync(file, text);
  return file;
}

/** Gives the path. */
export async function saveFinding(finding: Finding, directory: string, replaces?: string): Promise<string> {
  const file = saveFindingNow(finding, directory);
  if (replaces !== undefined && replaces !== file) await rm(replaces, { force: true });
  return file;
}

/** Saves the failure, and what else is known of its run, beside its trace. Gives the path. */
export async function saveHistory(finding: Finding, traceFile: string, texts: (string | undefined)[]): Promise<string> {
  const file = traceFile.replace(/json$/, "history.txt");
  await writeFile(file, `${[describeFinding(finding), ...texts].filter(Boolean).join("\n\n")}\n`);
  return file;
}

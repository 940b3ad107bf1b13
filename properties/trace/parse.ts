import type { z } from "zod";
import { UsageError } from "../common/exit.js";
import { stepSchema, TRACE_LIMITS, type Trace, traceSchema } from "./schema.js";
import { needsSimulatedDisk, sizesOf } from "./steps.js";

const OPS = stepSchema.options.map((option) => option.shape.op.value);
const SHOWN_PROBLEMS = 5;

/** Checks plain data against the trace format. A `UsageError` names `source`, the step (from 1) and the field. */
export function parseTrace(data: unknown, source: string): Trace {
  const parsed = traceSchema.safeParse(data, { reportInput: true });
  const problems = parsed.success ? problemsAcrossSteps(parsed.data) : parsed.error.issues.map(describeIssue);
  if (parsed.success && problems.length === 0) return parsed.data;
  const lines = problems.slice(0, SHOWN_PROBLEMS).map((problem) => `${source}: ${problem}`);
  if (problems.length > SHOWN_PROBLEMS) lines.push(`and ${problems.length - SHOWN_PROBLEMS} more problems`);
  throw new UsageError(lines.join("\n"));
}

export function isValidTrace(data: unknown): boolean {
  const parsed = traceSchema.safeParse(data);
  return parsed.success && problemsAcrossSteps(parsed.data).length === 0;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const [first, index, ...rest] = issue.path;
  const inStep = first === "steps" && typeof index === "number";
  const path = inStep ? rest : issue.path;
  const names = issue.code === "unrecognized_keys" ? issue.keys.map((key) => [...path, key]) : [path];
  const fields = names.filter((name) => name.length > 0).map((name) => `field ${JSON.stringify(name.join("."))}`);
  const place = [...(inStep ? [`step ${index + 1}`] : []), ...fields].join(", ");
  return `${place || "the trace"}: ${causeOf(issue)}`;
}

function causeOf(issue: z.core.$ZodIssue): string {
  if (issue.code === "unrecognized_keys") return "no such field (letter case matters)";
  if (issue.code === "invalid_union") {
    const { op } = issue.input as { op?: unknown };
    return `expected one of ${OPS.join(", ")} (letter case matters), got ${quote(op)}`;
  }
  if (issue.code === "invalid_value") {
    return `expected ${issue.values.map(quote).join(" or ")}, got ${quote(issue.input)}`;
  }
  return issue.input === undefined ? "missing" : `${issue.message}; got ${quote(issue.input)}`;
}

function quote(value: unknown): string {
  if (typeof value === "object" && value !== null) return Array.isArray(value) ? "a list" : "an object";
  return JSON.stringify(value)?.slice(0, 60) ?? "nothing";
}

function problemsAcrossSteps(trace: Trace): string[] {
  if (trace.crowd && trace.check !== "leak" && trace.check !== "growth")
    return ['field "crowd": only a trace whose "check" is "leak" or "growth" has one'];
  let messages = 0;
  let bytes = 0;
  for (const [index, step] of trace.steps.entries()) {
    if (trace.disk === "real" && needsSimulatedDisk(step)) {
      return [`step ${index + 1}, field "op": this ${step.op} needs the simulated disk, but "disk" is "real"`];
    }
    if (step.op !== "publish" && step.op !== "publishBatch") continue;
    const sizes = sizesOf(step);
    messages += sizes.length;
    bytes += sizes.reduce((sum, size) => sum + size, 0);
    if (messages > TRACE_LIMITS.messages || bytes > TRACE_LIMITS.publishedBytes) {
      const limits = `${TRACE_LIMITS.messages} messages and ${TRACE_LIMITS.publishedBytes} bytes`;
      const field = step.op === "publish" ? "size" : "count";
      return [`step ${index + 1}, field "${field}": a trace may publish at most ${limits}`];
    }
  }
  return [];
}

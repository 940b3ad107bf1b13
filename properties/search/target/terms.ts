// Fits a trace to what a target has waived, and to what this machine can do.

import { UsageError } from "../../common/exit.js";
import type { Unjudged } from "../../drivers/subject.js";
import { type Terms, type Waiver, waiversSchema } from "../../drivers/target/contract.js";
import { failsSync, limitsFiles } from "../../drivers/target/faults.js";
import type { Step, StepOf, Trace } from "../../trace/schema.js";
import { sizesOf } from "../../trace/steps.js";

const MOST_MESSAGES = 10_000;
const NOTHING: Step = { op: "wait", ms: 0 };

/** Each says why the tool is missing, if it is. */
export interface Lacks {
  readonly strace: Unjudged | undefined;
  readonly fileLimit: Unjudged | undefined;
}

/** The target's own terms, with the waivers that a trace adds. */
export function termsFor({ waives = [] }: Pick<Trace, "waives">, terms: Terms): Terms {
  const { data, error } = waiversSchema.safeParse(waives);
  if (error) throw new UsageError(`The trace's waives: ${error.issues[0]?.message}`);
  return { ...terms, waives: [...new Set([...terms.waives, ...data])] };
}

/** Each step keeps its index. What is dropped with no waiver for it goes into `unjudged`. */
export function fitted(trace: Trace, { waives }: Terms, lacks: Lacks, unjudged: Unjudged[]): Trace {
  const waived = (waiver: Waiver): boolean => waives.includes(waiver);

  function fitCrash(step: StepOf<"crash">): Step {
    if (waived("kills")) return { op: "restart" };
    const losesPower = step.by === "power" && !waived("powerLoss");
    if (losesPower && lacks.strace) unjudged.push(lacks.strace);
    if (losesPower && !lacks.strace) return step;
    if (waived("midCallKills")) return { op: "crash" };
    const isRebuilt = step.by !== undefined && step.after === undefined && !lacks.strace;
    return { ...step, by: isRebuilt ? "kill" : undefined };
  }

  function fit(step: Step): Step {
    const option = ["headers", "headerBytes", "delayMs", "ttlMs"].find((name) => name in step);
    if (option) throw new UsageError(`The trace uses ${option}, which a target does not take.`);
    if (step.op === "crash") return fitCrash(step);
    if (step.op === "fault" && waived("ioFaults")) return NOTHING;
    const lack = failsSync(step) ? lacks.strace : limitsFiles(step) ? lacks.fileLimit : undefined;
    if (lack) unjudged.push(lack);
    return lack ? NOTHING : "await" in step && waived("overlap") ? { ...step, await: true } : step;
  }

  const messages = trace.steps.flatMap((step) =>
    step.op === "publish" || step.op === "publishBatch" ? sizesOf(step) : [],
  );
  if (messages.length <= MOST_MESSAGES) return { ...trace, steps: trace.steps.map(fit) };
  throw new UsageError(`The trace publishes ${messages.length} messages; a target takes at most ${MOST_MESSAGES}.`);
}

import type { Step, StepOf, Trace } from "./schema.js";

/** The size of each body that a step publishes. */
export function sizesOf(step: StepOf<"publish" | "publishBatch">): number[] {
  if (step.op === "publish") return [step.size];
  const { sizes, count = sizes.length } = step;
  return Array.from({ length: count }, (_, index) => sizes[index % sizes.length] as number);
}

/** The items that an ack or a requeue picks from the unacked messages, which are given oldest first. */
export function select<Item>(unacked: readonly Item[], step: StepOf<"ack" | "requeue">): Item[] {
  const { nth = 0, count = 1, stride = 1 } = step;
  const picks = Array.from({ length: Math.min(count, unacked.length) }, (_, index) => nth + index * stride);
  return [...new Set(picks.map((pick) => unacked[pick % unacked.length] as Item))];
}

/** A real directory can be killed between steps, but cannot lose power, fail on cue or stop at an exact operation. */
export function needsSimulatedDisk(step: Step): boolean {
  if (step.op === "crash") return step.by !== "kill" || (step.after ?? step.again ?? step.flip) !== undefined;
  if (step.op === "wait") return step.await === false;
  return ["fault", "heal", "advance", "damage", "stall", "poll"].includes(step.op);
}

export function diskOf(trace: Trace): "real" | "simulated" {
  return trace.disk ?? (trace.steps.some(needsSimulatedDisk) ? "simulated" : "real");
}

/** One line, such as `publish size=100 persistent=false`. */
export function describeStep({ op, ...fields }: Step): string {
  const text = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return [op, ...Object.entries(fields).map(([name, value]) => `${name}=${text(value)}`)].join(" ");
}

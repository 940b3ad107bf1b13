import type { Step, StepOf, Trace } from "./schema.js";

/** The size of each body that a step publishes. */
export function sizesOf(step: StepOf<"publish" | "publishBatch">): number[] {
  if (step.op === "publish") return [step.size];
  const { sizes, count = sizes.length } = step;
  return Array.from({ length: count }, (_, index) => sizes[index % sizes.length] as number);
}

/** The items that a step picks from the unacked or the dead messages, which are given oldest first. */
export function select<Item>(
  unacked: readonly Item[],
  step: StepOf<"ack" | "requeue" | "bury" | "revive" | "examine">,
): Item[] {
  const { nth = 0, count = 1, stride = 1 } = step;
  const places = Array.from(
    { length: Math.min(count, unacked.length) },
    (_, at) => (nth + at * stride) % unacked.length,
  );
  const picks = [...new Set(places)];
  if (step.order === "reversed") picks.reverse();
  if (step.order === "shuffled") picks.sort((a, b) => scramble(a) - scramble(b));
  return picks.map((pick) => unacked.at(step.newest ? -1 - pick : pick) as Item);
}

const scramble = (place: number): number => Math.imul(place + 1, 0x9e3779b1);

/** A real directory can be killed between steps, but cannot lose power, fail on cue or stop at an exact operation. */
export function needsSimulatedDisk(step: Step): boolean {
  if (step.op === "crash") return step.by !== "kill" || (step.after ?? step.again ?? step.flip) !== undefined;
  if (step.op === "wait") return step.await === false;
  return ["fault", "heal", "advance", "damage", "stall", "poll", "examine"].includes(step.op);
}

export function diskOf(trace: Trace): "real" | "simulated" {
  return trace.disk ?? (trace.steps.some(needsSimulatedDisk) ? "simulated" : "real");
}

/** One line, such as `publish size=100 persistent=false`. */
export function describeStep({ op, ...fields }: Step): string {
  const text = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value));
  return [op, ...Object.entries(fields).map(([name, value]) => `${name}=${text(value)}`)].join(" ");
}

import { isValidTrace } from "../parse.js";
import { type Step, stepSchema, type Trace } from "../schema.js";
import { sizesOf } from "../steps.js";

const LONGEST_MERGED_SIZES = 16;
/** Long enough that no two bodies are equal. */
const ORDINARY_BYTES = 16;
/** In steps after the one that armed it. */
const FARTHEST_CRASH = 4;

const isCrash = (step: Step): boolean => step.op === "crash";
const withoutCrash = (step: Step): Step => (isCrash(step) ? { op: "restart" } : step);

function withOrdinaryBody(step: Step): Step {
  if (step.op === "publish") return { ...step, size: ORDINARY_BYTES };
  return step.op === "publishBatch" ? { ...step, sizes: [ORDINARY_BYTES], count: sizesOf(step).length } : step;
}

/**
 * Simplifications to try first, since each saves many slow replays if it works: no crashes, only the last crash, and
 * ordinary sizes.
 */
export const SWEEPING_GUESSES: readonly ((steps: Step[]) => Step[])[] = [
  (steps) => steps.map(withoutCrash),
  (steps) => steps.map((step, index) => (index < steps.findLastIndex(isCrash) ? withoutCrash(step) : step)),
  (steps) => steps.map(withOrdinaryBody),
  // A fault that counts operations moves if an earlier step is deleted, so try making it strike sooner.
  ...[0, 1, 2].map(
    (after) => (steps: Step[]) =>
      steps.map((step) => (step.op === "fault" && (step.after ?? 0) > after ? { ...step, after } : step)),
  ),
];

/** Variants in which a crash that counts operations strikes between two steps instead, which is easier to read. */
export function disarmed(steps: readonly Step[]): Step[][] {
  return steps.flatMap((step, armed) => {
    if (step.op !== "crash" || step.after === undefined) return [];
    const { after: _, ...atOnce } = step;
    const rest = steps.toSpliced(armed, 1);
    const places = Math.min(FARTHEST_CRASH, rest.length - armed) + 1;
    return Array.from({ length: places }, (_, later) => rest.toSpliced(armed + later, 0, atOnce));
  });
}

/** Valid steps that are simpler than `step`, the simplest first. */
export function simplerSteps(step: Step): Step[] {
  const plainer: unknown[] = [];
  if (step.op === "publishBatch") {
    const { sizes, count: _, ...rest } = step;
    plainer.push({ ...rest, op: "publish", size: sizes[0] });
  }
  if (step.op === "fetchBatch" || step.op === "consume" || step.op === "drain") plainer.push({ op: "fetch" });
  if (step.op === "crash") plainer.push({ op: "restart", ...(step.options && { options: step.options }) });
  return [...plainer, ...smaller(step)].filter((data): data is Step => stepSchema.safeParse(data).success);
}

/** The trace with fewer or smaller options, the plainest first. */
export function simplerSettings({ steps, target, fs, waives, ...head }: Trace): Trace[] {
  const terms = { ...(target && { target }), ...(fs && { fs }), ...(waives && { waives }) };
  return smaller(head)
    .filter((data) => isValidTrace({ ...(data as object), steps: [] }))
    .map((data) => ({ ...(data as Omit<Trace, "steps">), ...terms, steps }));
}

/** One step that does the work of two neighbours, if there is one. */
export function merged(first: Step, second: Step): Step | undefined {
  if (isPublish(first) && isPublish(second)) {
    const sizes = [...sizesOf(first), ...sizesOf(second)];
    const { persistent, fill } = first;
    const kept = { count: sizes.length, ...(persistent === false && { persistent }), ...(fill && { fill }) };
    return { op: "publishBatch", sizes: sizes.length > 0 ? sizes.slice(0, LONGEST_MERGED_SIZES) : [0], ...kept };
  }
  const [taken, more] = [fetchCount(first), fetchCount(second)];
  if (taken > 0 && more > 0) return { op: "fetchBatch", max: taken + more };
  if ((first.op === "ack" || first.op === "requeue") && second.op === first.op) {
    return { ...first, count: (first.count ?? 1) + (second.count ?? 1) };
  }
  return undefined;
}

const isPublish = (step: Step) => step.op === "publish" || step.op === "publishBatch";

function fetchCount(step: Step): number {
  if (step.op === "fetchBatch") return step.max;
  return step.op === "fetch" ? 1 : 0;
}

/** Copies of plain data, each with one field or item dropped or one number lowered. */
function smaller(data: unknown): unknown[] {
  if (typeof data === "number") {
    const lower = [0, 1, data / 16, data / 2, data * 0.8, ...(data <= 64 ? [data - 1] : [])].map(Math.floor);
    return [...new Set(lower)].filter((value) => value < data);
  }
  if (Array.isArray(data)) {
    const dropped = data.map((_, index) => data.toSpliced(index, 1));
    return [...dropped, ...data.flatMap((item, index) => smaller(item).map((less) => data.with(index, less)))];
  }
  if (typeof data !== "object" || data === null) return [];
  const fields = Object.entries(data);
  return [
    ...fields.map((_, index) => Object.fromEntries(fields.toSpliced(index, 1))),
    ...fields.flatMap(([name, value]) => smaller(value).map((less) => ({ ...data, [name]: less }))),
  ];
}

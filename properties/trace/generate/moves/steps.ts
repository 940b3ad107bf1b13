// Steps that do not depend on a trace's style, and helpers that join steps into a move.
import fc from "fast-check";
import type { FaultKind } from "../../../disk/index.js";
import type { Step, StepOf } from "../../schema.js";
import { between, seeds, sometimes, weighted } from "../choices.js";
import { tinyOptions } from "../style.js";

const ROOMY_BYTES = 2 ** 26;
export const ALL = 500;

type Fields<Op extends Step["op"]> = { [Name in keyof Omit<StepOf<Op>, "op">]: fc.Arbitrary<StepOf<Op>[Name]> };

export function stepOf<Op extends Step["op"]>(op: Op, fields: Fields<Op>): fc.Arbitrary<StepOf<Op>> {
  return fc.record({ op: fc.constant(op), ...fields }) as fc.Arbitrary<StepOf<Op>>;
}

export const run = (...steps: (Step | fc.Arbitrary<Step | undefined>)[]): fc.Arbitrary<Step[]> =>
  fc
    .tuple(...steps.map((step) => (step instanceof fc.Arbitrary ? step : fc.constant(step))))
    .map((drawn) => drawn.filter((step) => step !== undefined));

export const joined = (...runs: fc.Arbitrary<Step[]>[]): fc.Arbitrary<Step[]> =>
  fc.tuple(...runs).map((drawn) => drawn.flat());

export const repeated = (steps: fc.Arbitrary<Step[]>, minLength: number, maxLength: number): fc.Arbitrary<Step[]> =>
  fc.array(steps, { minLength, maxLength, size: "max" }).map((runs) => runs.flat());

export const unanswered = (step: Step): Step => ({ ...step, await: false }) as Step;
export const unawaited = (step: fc.Arbitrary<Step>): fc.Arbitrary<Step> => step.map(unanswered);

/** A batch that is persistent and awaited, whatever the trace's style. */
export const stored = (count: fc.Arbitrary<number>, size: fc.Arbitrary<number>) =>
  stepOf("publishBatch", { sizes: fc.tuple(size), count });

export const cause = { seed: seeds, by: sometimes(35, "kill") };
const newOptions = sometimes(20, tinyOptions);
const soon = weighted([3, between(0, 3)], [2, between(4, 12)], [1, between(13, 40)]);
export const crash = stepOf("crash", { ...cause, options: newOptions });
export const crashSoon = stepOf("crash", {
  ...cause,
  after: soon,
  again: sometimes(35, fc.array(fc.record({ ...cause, after: between(0, 40) }), { minLength: 1, maxLength: 2 })),
});
export const restart = stepOf("restart", { options: newOptions });
export const kill: Step = { op: "crash", by: "kill" };
/** A limit just above what is held, so that the next few calls cross it. */
export const headroom = stepOf("squeeze", { bytes: between(0, 6000), percent: fc.constant(100) });
export const fetchAll: Step = { op: "fetchBatch", max: ALL };
/** Even on a log scale, to land on both sides of whatever sizes the engine treats differently. */
export const anySize = between(0, 170).map((tenths) => Math.round(2 ** (tenths / 10)));
export const wait = stepOf("wait", { ms: weighted<number>([3, 100], [3, between(1, 99)], [1, 10_000]) });
export const flush: Step = { op: "flush" };
export const pageAll: Step = { op: "squeeze", bytes: 0 };
export const lift: Step = { op: "squeeze", bytes: ROOMY_BYTES };
export const squeezeTo = (percent: fc.Arbitrary<number>) => stepOf("squeeze", { bytes: fc.constant(0), percent });
export const nudge = squeezeTo(between(40, 99));

export function fault(...kinds: FaultKind[]): fc.Arbitrary<Step> {
  const times = weighted<number | undefined>([6, undefined], [2, between(2, 4)], [1, 1000]);
  return stepOf("fault", { kind: fc.constantFrom(...kinds), after: soon, times, seed: seeds });
}

export const fullDisk = stepOf("fault", {
  kind: fc.constant("full"),
  after: soon,
  roomBytes: sometimes(60, between(0, 4000)),
  refusesWhole: sometimes(30, true),
});

export const ackAlternate = (count: number): Step => ({ op: "ack", nth: 1, stride: 2, count: Math.max(count, 1) });

export const crashAt = (after: fc.Arbitrary<number>) => stepOf("crash", { ...cause, after });

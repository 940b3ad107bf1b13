// The engine is a variable queue: its lanes and states are those of model/lanes.
// drivers/engine/lockstep.ts compares the two. The rules below need no model, so they hold on a failing disk too.
import type { QueueStats } from "../../impl/index.js";
import * as model from "../../model/index.js";
import type { Goals, Observation } from "./observation.js";
import { ORDER } from "./order.js";
import { requireEqual, Violation } from "./violation.js";

export const LANES = {
  asModelled: "Lanes: the lanes and states equal the model's",
  structure: "Lanes: the structural rules hold",
  heldFirst: "Lanes: held bodies are paged out before any alpha",
} as const;

export type Shape = Pick<QueueStats, "lanes" | "states" | "heldInRam">;

export function checkStructure({ stats }: Observation): void {
  const broken = model.brokenStructure(stats.lanes);
  if (broken !== undefined) throw new Violation(LANES.structure, broken, describeShape(stats));
  const { returned, q4, q3, delta, q2, q1 } = stats.lanes;
  requireEqual(ORDER.counts, "the sum of the lanes", stats.ready, returned + q4 + q3 + delta + q2 + q1);
  const { alpha, beta, gamma } = stats.states;
  requireEqual(ORDER.counts, "the sum of the states", stats.ready, alpha + beta + gamma + stats.states.delta);
}

export function describeShape({ lanes, states, heldInRam }: Shape): string {
  const laneText = model.LANES.map((lane) => `${lane} ${lanes[lane]}`).join(", ");
  const stateText = model.STATES.map((state) => `${state} ${states[state]}`).join(", ");
  return `${laneText}; ${stateText}; held in RAM ${heldInRam}`;
}

export const LANES_GOALS: Goals = {
  ...Object.fromEntries(
    model.STATES.map((state) => [`state: ${state}`, ({ stats }: Observation) => stats.states[state] > 0]),
  ),
  "all five lanes non-empty": ({ stats: { lanes } }) =>
    Math.min(lanes.q1, lanes.q2, lanes.delta, lanes.q3, lanes.q4) > 0,
};

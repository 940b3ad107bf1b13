import * as model from "../../../model/index.js";
import {
  type Action,
  actionsIn,
  apply,
  type Bounds,
  firstPosition,
  type Outcome,
  positionAfter,
  type Rules,
} from "./actions.js";
import { Encoding } from "./encoding.js";
import { EVERY_INVARIANT, type Invariants, type Violation } from "./invariants.js";
import { abstractionOf } from "./refinement.js";
import { StateSet } from "./state-set.js";

export interface Tally {
  readonly states: number;
  readonly transitions: number;
  /** The most steps that any state needs. */
  readonly depth: number;
}

export interface Counterexample {
  readonly violation: Violation;
  readonly path: readonly { readonly action: Action; readonly outcome: Outcome }[];
}

export interface Exploration extends Tally {
  /** Moves between lanes that no transition made: the bounds are too small to check them. */
  readonly unreached: readonly model.Handover[];
  /** States with messages in all five lanes at once. */
  readonly fullStates: number;
  readonly counterexample?: Counterexample | undefined;
}

export interface SearchSettings {
  readonly rules?: Rules | undefined;
  readonly invariants?: Invariants | undefined;
  readonly onProgress?: ((tally: Tally) => void) | undefined;
}

const PROGRESS_STATES = 4096;
const FIVE_LANES = model.LANES.filter((lane) => lane !== "returned");

/** Visits every state within the bounds. It goes breadth first, so the first violation is at the end of a shortest path. */
export function explore(bounds: Bounds, settings: SearchSettings = {}): Exploration {
  const { rules = { ...model }, invariants = EVERY_INVARIANT, onProgress } = settings;
  const encoding = new Encoding(bounds);
  const seen = new StateSet(encoding.words.length);
  const unreached = new Set(model.HANDOVERS);
  seen.add(encoding.encode(firstPosition(bounds)), 0);

  let transitions = 0;
  let fullStates = 0;
  let depth = 0;
  let depthEnd = 1;
  for (let number = 0; number < seen.size; number++) {
    if (number === depthEnd) [depth, depthEnd] = [depth + 1, seen.size];
    if (number % PROGRESS_STATES === 0) onProgress?.({ states: seen.size, transitions, depth });
    const position = encoding.decode(seen.get(number));
    const plain = abstractionOf(position.queue);
    if (FIVE_LANES.every((lane) => position.queue[lane].length > 0)) fullStates++;
    for (const action of actionsIn(position, bounds, rules)) {
      transitions++;
      const outcome = apply(position.queue, action, rules);
      if (unreached.size > 0) for (const handover of outcome.handovers) unreached.delete(handover);
      const broken =
        invariants.step(position.queue, plain, action, outcome, rules) ??
        (seen.add(encoding.encode(positionAfter(position, action, outcome.next)), number) &&
          invariants.state(outcome.next, rules));
      if (broken) {
        const counterexample = retrace(seen.pathTo(number), bounds, rules, invariants);
        return {
          states: seen.size,
          transitions,
          depth: depth + 1,
          unreached: [...unreached],
          fullStates,
          counterexample,
        };
      }
    }
  }
  return { states: seen.size, transitions, depth, unreached: [...unreached], fullStates };
}

/** Finds again the actions that lead through the states and then break a promise, this time with no id renamed. */
function retrace(states: readonly Uint16Array[], bounds: Bounds, rules: Rules, invariants: Invariants): Counterexample {
  const encoding = new Encoding(bounds);
  const path: { action: Action; outcome: Outcome }[] = [];
  let position = firstPosition(bounds);
  const moves = () =>
    actionsIn(position, bounds, rules).map((action) => ({ action, outcome: apply(position.queue, action, rules) }));
  for (const state of states) {
    const move = moves().find(({ action, outcome }) =>
      encoding.encode(positionAfter(position, action, outcome.next)).every((word, at) => word === state[at]),
    );
    if (move === undefined) break;
    path.push(move);
    position = positionAfter(position, move.action, move.outcome.next);
  }
  for (const move of moves()) {
    const violation =
      invariants.step(position.queue, abstractionOf(position.queue), move.action, move.outcome, rules) ??
      invariants.state(move.outcome.next, rules);
    if (violation) return { violation, path: [...path, move] };
  }
  throw new Error("a violation vanished when ids were renamed: the rules depend on more than order and index pages");
}

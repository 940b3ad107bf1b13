// Pages the model to match the engine. The engine may choose how much to page, so the quota comes from its stats. The
// model then decides which lane each paged message must be in.
import * as model from "../../../model/index.js";
import { describeShape, LANES, type Shape } from "../../promises/lanes.js";
import { requireEqual, Violation } from "../../promises/violation.js";

const MOST_SPLITS = 256;

function shapeOf(queue: model.Queue): Shape {
  const inRam = (messages: model.Messages): number => messages.filter((message) => message.inRam).length;
  const heldInRam = inRam(queue.returned) + inRam(queue.unacked) + inRam(queue.parked);
  return { lanes: model.laneSizes(queue), states: model.stateCounts(queue), heldInRam };
}

function matches(queue: model.Queue, stats: Shape): boolean {
  if (model.LANES.some((lane) => queue[lane].length !== stats.lanes[lane])) return false;
  const { states, heldInRam } = shapeOf(queue);
  return heldInRam === stats.heldInRam && model.STATES.every((state) => states[state] === stats.states[state]);
}

function quotaFor(queue: model.Queue, { lanes, heldInRam }: Shape): model.Quota {
  return {
    held: Math.max(model.heldInRam(queue).length - heldInRam, 0),
    alphas: Math.max(queue.q1.length + queue.q4.length - lanes.q1 - lanes.q4, 0),
    rolled: Math.max(lanes.delta - queue.delta.length, 0),
  };
}

/** The paging that takes `queue` to the engine's shape, in one round or two. Undefined if none does. */
export function findPaging(queue: model.Queue, stats: Shape): model.Step | undefined {
  if (matches(queue, stats)) return model.step(queue);
  const quota = quotaFor(queue, stats);
  for (let later = 0; later <= Math.min(quota.alphas, MOST_SPLITS); later++) {
    const first = model.page(queue, { ...quota, alphas: quota.alphas - later });
    const second = model.page(first.next, quotaFor(first.next, stats));
    if (!matches(second.next, stats)) continue;
    if (quota.alphas > 0) requireEqual(LANES.heldFirst, "held bodies in RAM", 0, stats.heldInRam);
    return model.step(second.next, [...first.handovers, ...second.handovers]);
  }
  return undefined;
}

/** Gives the closest shape that the model can reach, and the violation to report. */
export function laneMismatch(queue: model.Queue, stats: Shape): [model.Step, Violation] {
  const nearest = model.page(queue, quotaFor(queue, stats));
  return [nearest, new Violation(LANES.asModelled, describeShape(shapeOf(nearest.next)), describeShape(stats))];
}

/**
 * Splits the model's messages into lanes of the engine's sizes, for when it is not known which of several calls paged.
 * Undefined if the counts do not show which message is in which state.
 */
export function adoptLanes(queue: model.Queue, stats: Shape): model.Queue | undefined {
  const { lanes, heldInRam, states } = stats;
  const ready = [...model.ready({ ...queue, returned: [] })];
  const take = (lane: model.Lane, inRam: boolean, indexed: boolean): model.Messages =>
    place(ready.splice(0, lanes[lane]), inRam, indexed);
  // The count shows which held bodies are in RAM only if all or none of them were paged out.
  const held = (messages: model.Messages): model.Messages => (heldInRam > 0 ? messages : place(messages, false, false));
  const [returned, unacked, parked] = [held(queue.returned), held(queue.unacked), held(queue.parked)];
  if (returned.concat(unacked, parked).some(({ persistent, inRam }) => !persistent && !inRam)) return undefined;
  const hasNoBetas = states.beta === 0;
  const adopted = {
    ...queue,
    returned,
    q4: take("q4", true, false),
    q3: take("q3", false, hasNoBetas),
    delta: take("delta", false, true),
    q2: take("q2", false, hasNoBetas),
    q1: take("q1", true, false),
    unacked,
    parked,
  };
  return matches(adopted, stats) ? adopted : undefined;
}

function place(messages: model.Messages, inRam: boolean, indexed: boolean): model.Messages {
  return messages.map((message) => ({ ...message, inRam, indexed: indexed || message.persistent }));
}

// Two rules from popular accounts of RabbitMQ, implemented literally. The search refutes both.
import * as model from "../../../model/index.js";
import type { Rules } from "./actions.js";

export interface Misreading {
  readonly claim: string;
  readonly rules: Rules;
}

function pageToTailOfQ3(queue: model.Queue, { held, alphas, rolled }: model.Quota): model.Step {
  const paged = model.page(queue, { held, alphas, rolled: 0 });
  // The model put them at the head of q3. Taken one by one from q4's tail, they reach q3's tail newest first.
  const fromQ4 = queue.q4.length - paged.next.q4.length;
  const q3 = [...paged.next.q3.slice(fromQ4), ...paged.next.q3.slice(0, fromQ4).reverse()];
  const done = model.page({ ...paged.next, q3 }, { held: 0, alphas: 0, rolled });
  return { ...done, handovers: [...paged.handovers, ...done.handovers] };
}

function fetchWithLateRefill(queue: model.Queue): model.Fetched {
  const early =
    queue.returned.length + queue.q4.length + queue.q3.length === 0 ? model.refill(queue) : model.step(queue);
  // With the lanes behind q3 hidden, the model's fetch finds nothing to refill from.
  const { delta, q2, q1 } = early.next;
  const { next, handovers, reads, delivery } = model.fetch({ ...early.next, delta: [], q2: [], q1: [] });
  return {
    next: { ...next, delta, q2, q1 },
    handovers: [...early.handovers, ...handovers],
    reads: { body: reads.body, index: early.reads.index },
    delivery,
  };
}

export const MISREADINGS = {
  "q4-to-tail-of-q3": {
    claim: "q4's tail is paged to the tail of q3",
    rules: { ...model, page: pageToTailOfQ3 },
  },
  "late-refill": {
    claim: "q3 is refilled only once a fetch finds q4 and q3 empty",
    rules: { ...model, fetch: fetchWithLateRefill },
  },
} as const satisfies Record<string, Misreading>;

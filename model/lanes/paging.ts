// Paging is the mechanism that frees RAM. How much of it to do is policy, which the caller gives as a quota.
import { byId, type Message, type Messages, type Queue, splitFirstPage } from "./queue.js";
import { type Handover, type Step, step } from "./step.js";

/** The most messages to move in each way. Any quota is safe, `Infinity` included. */
export interface Quota {
  /** Unacked, returned or parked bodies to drop from RAM. */
  readonly held: number;
  /** Alphas to turn into betas or gammas. */
  readonly alphas: number;
  /** Betas and gammas to roll into delta. */
  readonly rolled: number;
}

/** Pages held bodies, then alphas, then rolls. It reads nothing. */
export function page(queue: Queue, quota: Quota): Step {
  const held = pageHeld(queue, quota.held);
  const alphas = pageAlphas(held.next, quota.alphas);
  const rolled = roll(alphas.next, quota.rolled);
  return step(rolled.next, [...held.handovers, ...alphas.handovers, ...rolled.handovers]);
}

/** The unacked, returned and parked messages whose body is in RAM. */
export function heldInRam(queue: Queue): Messages {
  return byId(queue.returned, queue.unacked, queue.parked).filter((message) => message.inRam);
}

/** Highest id first. */
function pageHeld(queue: Queue, quota: number): Step {
  const [oldestPaged] = quota === 0 ? [] : heldInRam(queue).slice(-quota);
  if (oldestPaged === undefined) return step(queue);
  const paged = (message: Message): Message => (message.id >= oldestPaged.id ? withoutBody(message) : message);
  const [returned, unacked, parked] = [queue.returned.map(paged), queue.unacked.map(paged), queue.parked.map(paged)];
  return step({ ...queue, returned, unacked, parked }, ["held → disk"]);
}

/** From the head of q1, then from the tail of q4: the two ends that touch the messages already on disk. */
function pageAlphas(queue: Queue, quota: number): Step {
  let { q4, q3, q2, q1 } = queue;
  const fromQ1 = Math.min(quota, q1.length);
  const fromQ4 = Math.min(quota - fromQ1, q4.length);
  const handovers: Handover[] = [];
  if (fromQ1 > 0) {
    const paged = q1.slice(0, fromQ1).map(withoutBody);
    if (queue.delta.length > 0) q2 = q2.concat(paged);
    else q3 = q3.concat(paged);
    q1 = q1.slice(fromQ1);
    handovers.push(queue.delta.length > 0 ? "q1 → q2" : "q1 → q3");
  }
  if (fromQ4 > 0) {
    // To the head of q3, since all of q4 is older than all of q3.
    q3 = q4.slice(-fromQ4).map(withoutBody).concat(q3);
    q4 = q4.slice(0, -fromQ4);
    handovers.push("q4 → q3");
  }
  return step({ ...queue, q4, q3, q2, q1 }, handovers);
}

/** From the tail of q3, then from the head of q2. q3 keeps its head's index page, so paging never empties it. */
function roll(queue: Queue, quota: number): Step {
  if (quota === 0) return step(queue);
  let { q3, delta, q2 } = queue;
  const [, beyondFirstPage] = splitFirstPage(queue, q3);
  const fromQ3 = Math.min(quota, beyondFirstPage.length);
  const fromQ2 = Math.min(quota - fromQ3, q2.length);
  const handovers: Handover[] = [];
  if (fromQ3 > 0) {
    delta = q3.slice(-fromQ3).map(withIndexOnDisk).concat(delta);
    q3 = q3.slice(0, -fromQ3);
    handovers.push("q3 → delta");
  }
  if (fromQ2 > 0) {
    delta = delta.concat(q2.slice(0, fromQ2).map(withIndexOnDisk));
    q2 = q2.slice(fromQ2);
    handovers.push("q2 → delta");
  }
  return step({ ...queue, q3, delta, q2 }, handovers);
}

function withoutBody(message: Message): Message {
  return { ...message, inRam: false };
}

function withIndexOnDisk(message: Message): Message {
  return { ...message, indexed: true };
}

// Takes the calls through model/lanes. The history checker has judged their answers, so only the lanes are at stake.
import * as model from "../../../model/index.js";
import type { Delivered, EngineCall } from "../../promises/calls.js";
import { unpagedBytes } from "../../promises/memory.js";
import { isTroubled, type Lockstep, type Observation, storedBytes } from "../../promises/observation.js";
import type { Effects } from "./effects.js";
import { adoptLanes, findPaging, laneMismatch } from "./paging.js";

/** Each step of the model copies its lanes, so following a larger queue would take time quadratic in its size. */
export const MOST_FOLLOWED = 4096;

export class LaneFollower {
  /** Undefined while the engine's lanes are not known. */
  lanes: model.Queue | undefined;
  /** The engine at the moment of `lanes`. */
  stats: Observation["stats"] | undefined;

  /** From all that an open recovered. */
  constructor(recovered: model.spec.Queue, pageEntries: number, effects: Effects) {
    if (recovered.isTimed || model.spec.countsOf(recovered).mostReady > MOST_FOLLOWED) return;
    const unpaged = { ...model.emptyQueue(pageEntries), q4: messagesOf(recovered, model.spec.readyEntries(recovered)) };
    this.lanes = effects.add(model.restart(unpaged));
  }

  /** `taken` went to takes. */
  follow(seen: Observation, taken: readonly Delivered[], effects: Effects): Lockstep | undefined {
    const { calls, before, stats, published, delivered } = seen;
    const start = this.lanes;
    this.lanes = undefined;
    this.stats = stats;
    if (isTroubled(seen.trouble) || stats.ready + stats.unacked > MOST_FOLLOWED) return undefined;
    // The lanes know nothing of delays, deadlines and burial.
    if (seen.states.some(({ isTimed }) => isTimed)) return undefined;
    if (start && before.ready + before.unacked + published.length <= MOST_FOLLOWED) {
      const earlier = { ...effects.reads };
      const unpaged = replay(start, calls, taken, effects);
      const reads = { body: effects.reads.body - earlier.body, index: effects.reads.index - earlier.index };
      const mayPage = unpagedBytes(seen, reads.index) > seen.lowestMemoryLimit;
      // Among several calls, or a call and the waiter that it wakes, the engine may page at any point.
      const isInterleaved = calls.length > 1 || (delivered.length > 0 && calls[0]?.kind !== "fetch");
      const paging = mayPage && isInterleaved ? undefined : findPaging(unpaged, stats);
      if (paging) {
        this.lanes = effects.add(paging);
        return { lanes: this.lanes, retraced: { unpaged, hasPaged: paging.handovers.length > 0, reads } };
      }
      if (!mayPage || (!isInterleaved && published.length + delivered.length <= 1)) {
        const [nearest, violation] = laneMismatch(unpaged, stats);
        this.lanes = effects.add(nearest);
        throw violation;
      }
      this.lanes = adoptLanes(unpaged, stats);
    } else this.lanes = adoptLanes(plainLanes(seen), stats);
    return this.lanes && { lanes: this.lanes };
  }
}

function replay(
  start: model.Queue,
  calls: readonly EngineCall[],
  taken: readonly Delivered[],
  effects: Effects,
): model.Queue {
  let queue = start;
  const fetch = (): void => {
    const fetched = model.fetch(queue);
    queue = effects.add(fetched);
    if (fetched.delivery) effects.fetchedAs.push(fetched.delivery.state);
  };
  // A take may have had the head at any time that it was the head, so the first chance is as good as any.
  const due = new Set(taken.map(({ id, attempts }) => `${id} ${attempts}`));
  const serveTakes = (): void => {
    for (let next = model.head(queue); next && due.delete(`${next.id} ${next.attempts + 1}`); next = model.head(queue))
      fetch();
  };
  for (const call of calls) {
    if (due.size > 0) serveTakes();
    if (call.kind === "fetch") for (const _ of call.value ?? []) fetch();
    else for (const move of movesOf(call)) queue = effects.add(move(queue));
  }
  if (due.size > 0) serveTakes();
  return queue;
}

function movesOf(call: EngineCall): ((queue: model.Queue) => model.Step)[] {
  if (call.value === undefined) return [];
  if (call.kind === "ack") return [(queue) => model.ack(queue, call.ids)];
  if (call.kind === "requeue") return [(queue) => model.requeue(queue, call.ids)];
  if (call.kind === "purge") return [model.purge, model.confirmPurge];
  if (call.kind === "flush") return [model.flush];
  if (call.kind !== "publish") return [];
  const ids = call.value;
  const publications = call.messages.map((message, at) => ({
    id: ids[at] as number,
    persistent: message.persistent,
    empty: storedBytes(message) === 0,
  }));
  return [(queue) => model.publish(queue, publications), (queue) => model.confirm(queue, Infinity)];
}

/** All that the queue holds, as if nothing had been paged. */
function plainLanes({ states: [state = model.spec.EMPTY], settings }: Observation): model.Queue {
  const [q4, unacked] = [model.spec.readyEntries(state), model.spec.unackedEntries(state)];
  return { ...model.emptyQueue(settings.pageEntries), q4: messagesOf(state, q4), unacked: messagesOf(state, unacked) };
}

function messagesOf(state: model.spec.Queue, entries: readonly model.spec.Entry[]): model.Messages {
  return entries.map((entry) => {
    const { message, redelivered, standing } = entry;
    return {
      id: model.spec.idOf(state, entry) ?? -1,
      persistent: message.persistent,
      empty: storedBytes(message) === 0,
      inRam: true,
      indexed: message.persistent,
      redelivered: redelivered === "either" ? "maybe" : redelivered,
      attempts: standing.most,
    };
  });
}

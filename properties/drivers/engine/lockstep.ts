// Runs model/lanes alongside the engine, and compares the two whenever the disk is idle.
import * as model from "../../../model/index.js";
import type { Delivered } from "../../promises/calls.js";
import { unpagedBytes } from "../../promises/memory.js";
import { isTroubled, type Lockstep, messagesIn, type Observation, storedBytes } from "../../promises/observation.js";
import type { Effects } from "./effects.js";
import { adoptLanes, findPaging, laneMismatch } from "./paging.js";
import { type Retracing, retrace } from "./retrace.js";

const { spec } = model;

/** Each step of the model copies its lanes, so following a larger queue would take time quadratic in its size. */
export const MOST_FOLLOWED = 4096;

export class LaneFollower {
  /** Undefined while the engine's lanes are not known. */
  lanes: model.Queue | undefined;
  /** The engine's stats when `lanes` was last updated. */
  stats: Observation["stats"] | undefined;
  /** The ids that the open did not put in the five lanes. */
  private readonly parkedAtOpen: ReadonlySet<number>;
  private highestDelivered = -1;

  /** `recovered` is all that the open found. */
  constructor(recovered: model.spec.Queue, pageEntries: number, stats: Observation["stats"], effects: Effects) {
    const live = spec.liveEntries(recovered).sort((a, b) => a.message.serial - b.message.serial);
    const sure = live.filter(
      ({ message, standing: { due, mayBeDue, reason } }) =>
        reason !== undefined || message.delayMs || (due && !mayBeDue),
    );
    // One that was requeued with a delay, and has fallen due since, may be back in the five lanes.
    const possible = live.filter(
      ({ message, standing }) => standing.reason !== undefined || message.delayMs || standing.due,
    );
    const count = stats.lanes.returned + stats.delayed + stats.dead;
    const outside = new Set(count === sure.length ? sure : possible);
    const parked = messagesOf(recovered, [...outside]);
    this.parkedAtOpen = new Set(parked.map(({ id }) => id));
    if (live.length > MOST_FOLLOWED || (count > sure.length && count < possible.length)) return;
    const inLanes = live.filter((entry) => !outside.has(entry));
    const unpaged = { ...model.emptyQueue(pageEntries), q4: messagesOf(recovered, inLanes), parked };
    this.lanes = effects.add(model.restart(unpaged));
  }

  /** `taken` are the deliveries to waiting fetches and consumers. */
  follow(seen: Observation, taken: readonly Delivered[], effects: Effects): Lockstep | undefined {
    const { before, stats, published, delivered } = seen;
    const { lanes: start, stats: earlier } = this;
    this.lanes = undefined;
    this.stats = stats;
    for (const { id } of delivered) this.highestDelivered = Math.max(this.highestDelivered, id);
    if (isTroubled(seen.trouble) || messagesIn(stats) > MOST_FOLLOWED) return undefined;
    // A message may expire during a slow open, before the first counts are taken.
    const isKnown = start && before.expired === (earlier?.expired ?? 0);
    const retracing = isKnown && messagesIn(before) + published.length <= MOST_FOLLOWED && retrace(start, seen, taken);
    if (retracing) return this.compare(retracing, seen, effects);
    const plain = this.plainLanes(seen);
    this.lanes = plain && adoptLanes(plain, stats);
    return this.lanes && { lanes: this.lanes };
  }

  private compare(retracing: Retracing, seen: Observation, effects: Effects): Lockstep | undefined {
    const { calls, before, stats, published, delivered } = seen;
    const { queue: unpaged, steps, fetchedAs, fellDue } = retracing;
    const earlier = { ...effects.reads };
    for (const step of steps) effects.add(step);
    for (const state of fetchedAs) effects.fetchedAs.push(state);
    const reads = { body: effects.reads.body - earlier.body, index: effects.reads.index - earlier.index };
    const mayPage = unpagedBytes(seen, reads.index) > seen.lowestMemoryLimit;
    const expired = stats.expired - before.expired;
    // Among several calls, or a call and the waiter that it wakes, the engine may page at any point.
    const isInterleaved = calls.length > 1 || expired > 0 || (delivered.length > 0 && calls[0]?.kind !== "fetch");
    const paging = mayPage && isInterleaved ? undefined : findPaging(unpaged, stats);
    if (paging) {
      this.lanes = effects.add(paging);
      return { lanes: this.lanes, retraced: { unpaged, hasPaged: paging.handovers.length > 0, reads, fellDue } };
    }
    if (!mayPage || (!isInterleaved && published.length + delivered.length <= 1)) {
      const [nearest, violation] = laneMismatch(unpaged, stats);
      this.lanes = effects.add(nearest);
      throw violation;
    }
    this.lanes = adoptLanes(unpaged, stats);
    return this.lanes && { lanes: this.lanes };
  }

  /** The queue's messages, as if nothing had been paged. Undefined if the counts do not show which are ready. */
  private plainLanes({ states: [state = spec.EMPTY], settings, stats }: Observation): model.Queue | undefined {
    const entries = spec.readyByCount(state, stats.ready);
    if (entries === undefined || spec.maybeDelayed(state).length > 0) return undefined;
    const isReturned = (entry: model.spec.Entry): boolean => {
      const id = spec.idOf(state, entry) ?? -1;
      return id <= this.highestDelivered || this.parkedAtOpen.has(id) || entry.message.delayMs !== undefined;
    };
    const inLanes = entries.filter((entry) => !isReturned(entry));
    return {
      ...model.emptyQueue(settings.pageEntries),
      returned: messagesOf(state, entries.filter(isReturned)),
      q4: messagesOf(state, inLanes),
      unacked: messagesOf(state, spec.unackedEntries(state)),
      parked: model.byId(messagesOf(state, spec.parkedEntries(state))),
    };
  }
}

function messagesOf(state: model.spec.Queue, entries: readonly model.spec.Entry[]): model.Messages {
  return entries.map((entry) => {
    const { message, redelivered, standing } = entry;
    return {
      id: model.spec.idOf(state, entry) ?? -1,
      persistent: message.persistent,
      empty: storedBytes(message) === 0,
      inRam: !(message.persistent && message.delayMs),
      indexed: message.persistent,
      redelivered: redelivered === "either" ? "maybe" : redelivered,
      attempts: standing.most,
    };
  });
}

// Replays on model/lanes, with no paging, the calls made between two idle moments. The history checker has already
// checked their answers, so this only works out the lanes.
import * as model from "../../../model/index.js";
import type { Delivered, EngineCall } from "../../promises/calls.js";
import { includes, type Observation, storedBytes } from "../../promises/observation.js";

const { spec } = model;

/**
 * `taken` are the deliveries to waiting fetches and consumers. Undefined if the answers and counts do not show when,
 * among the calls, messages expired or fell due.
 */
export function retrace(start: model.Queue, seen: Observation, taken: readonly Delivered[]): Retracing | undefined {
  const { calls, before, stats } = seen;
  const expired = stats.expired - before.expired;
  const fellDue = calls.reduce((sum, call) => sum + delayedBy(call), start.parked.length - before.dead) - stats.delayed;
  const hasReturns = fellDue > 0 || includes(seen, "requeue") || includes(seen, "revive");
  // Only the oldest message expires, and one that comes back may be older.
  if (expired > 0 && hasReturns) return undefined;
  if (expired + fellDue > 0 && includes(seen, "purge")) return undefined;
  const retracing = new Retracing(start, expired, [...taken]);
  for (const call of calls) retracing.make(call);
  return retracing.finish(fellDue, seen) ? retracing : undefined;
}

function delayedBy(call: EngineCall): number {
  if (call.kind === "publish") return call.value && call.messages[0]?.delayMs ? call.value.length : 0;
  return call.kind === "requeue" && call.delayMs ? call.ids.length : 0;
}

export class Retracing {
  readonly steps: model.Step[] = [];
  readonly fetchedAs: model.State[] = [];
  fellDue = 0;
  private isLost = false;

  constructor(
    public queue: model.Queue,
    private expiredLeft: number,
    private readonly takes: Delivered[],
  ) {}

  make(call: EngineCall): void {
    this.serveTakes();
    if (call.value === undefined) return;
    const { queue } = this;
    if (call.kind === "fetch") for (const { id } of call.value) this.deliver(id);
    else if (call.kind === "ack") this.apply(model.ack, this.held(call.ids));
    else if (call.kind === "requeue") this.apply(call.delayMs ? model.park : model.requeue, this.held(call.ids));
    else if (call.kind === "bury") this.apply(model.park, this.held(call.ids));
    else if (call.kind === "revive") this.revive(call.revivedIds);
    else if (call.kind === "purge") this.add(model.confirmPurge(model.purge(queue).next));
    else if (call.kind === "flush") this.add(model.flush(queue));
    else if (call.kind === "publish") {
      const publications = call.messages.map((message, at) => ({
        id: call.value?.[at] as number,
        persistent: message.persistent,
        empty: storedBytes(message) === 0,
      }));
      this.add((delayedBy(call) > 0 ? model.publishDelayed : model.publish)(queue, publications));
      this.add(model.confirm(this.queue, Infinity));
    }
  }

  /** Returns whether the replay explains every delivery, expiry and due message. */
  finish(fellDue: number, { states: [state = spec.EMPTY, other] }: Observation): boolean {
    this.serveTakes();
    for (const { id } of this.takes) this.deliver(id);
    while (this.expiredLeft > 0) this.expire();
    if (fellDue === this.fellDue) return !this.isLost;
    const parked = new Set(this.queue.parked.map(({ id }) => id));
    const due = spec
      .readyEntries(state)
      .filter((entry) => parked.has(spec.idOf(state, entry) ?? -1))
      .sort((a, b) => Number(spec.mayWait(state, a)) - Number(spec.mayWait(state, b)));
    const count = fellDue - this.fellDue;
    // If the clock went back, some messages may or may not be due. The count must show that all of those are, or none.
    const sure = due.filter((entry) => !spec.mayWait(state, entry)).length;
    if (other || (count !== sure && count !== due.length)) return false;
    this.fellDue = fellDue;
    this.apply(
      model.unpark,
      due.slice(0, count).map((entry) => spec.idOf(state, entry) as number),
    );
    return !this.isLost;
  }

  /** It is not known when a take got its message, so it is served as soon as that message is the head. */
  private serveTakes(): void {
    for (let head = model.head(this.queue); head; head = model.head(this.queue)) {
      const { id, attempts } = head;
      const at = this.takes.findIndex((one) => one.id === id && one.attempts === attempts + 1);
      if (at < 0) return;
      this.takes.splice(at, 1);
      this.deliver(id);
    }
  }

  /** Returns `ids`, after delivering any that a take must have got once it fell due or older messages expired. */
  private held(ids: readonly number[]): readonly number[] {
    for (const id of this.takes.length > 0 ? ids : []) {
      const at = this.takes.findIndex((one) => one.id === id);
      if (at < 0 || this.queue.unacked.some((one) => one.id === id)) continue;
      this.takes.splice(at, 1);
      this.deliver(id);
    }
    return ids;
  }

  private deliver(id: number): void {
    if (this.queue.parked.some((one) => one.id === id)) {
      this.apply(model.unpark, [id]);
      this.fellDue++;
    }
    while (this.expiredLeft > 0 && model.head(this.queue)?.id !== id) this.expire();
    this.isLost ||= model.head(this.queue)?.id !== id;
    const fetched = model.fetch(this.queue);
    this.add(fetched);
    if (fetched.delivery) this.fetchedAs.push(fetched.delivery.state);
  }

  /** An expiry is modelled as a fetch and an ack, since it costs the same reads. */
  private expire(): void {
    const fetched = model.fetch(this.queue);
    this.expiredLeft--;
    this.isLost ||= fetched.delivery === undefined;
    this.add({ ...fetched, handovers: fetched.handovers.slice(1) });
    this.apply(model.ack, [fetched.delivery?.id ?? -1]);
  }

  private revive(ids: readonly number[]): void {
    const revived = new Set(ids);
    const parked = this.queue.parked.map((one) => (revived.has(one.id) ? { ...one, attempts: 0 } : one));
    this.queue = { ...this.queue, parked };
    this.apply(model.unpark, ids);
  }

  private apply(move: typeof model.ack, ids: readonly number[]): void {
    if (!this.isLost) this.add(move(this.queue, ids));
  }

  private add(step: model.Step): void {
    this.steps.push(step);
    this.queue = step.next;
  }
}

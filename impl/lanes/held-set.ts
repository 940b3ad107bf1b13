import { COSTS } from "../costs.js";
import { QueueError } from "../errors.js";
import type { Held, HeldRegister, HeldState, MarkRegister } from "../store/index.js";
import { Heap } from "./heap.js";
import { HeldBodies } from "./held-bodies.js";

const NOT_IN_STATE = {
  unacked: "is not unacked, so nothing was changed. Ack, requeue or bury each fetched message once, before closing.",
  buried: "is not dead, so nothing was changed. Only a buried message can be revived.",
};

/** The messages outside the five lanes, and their moves between unacked, returned, delayed and buried. */
export class HeldSet {
  readonly bodies = new HeldBodies();
  /** The `returned` lane, which gives its messages back oldest first. */
  readonly returned = new Heap<Held>(({ id }) => id);
  /** The states of the returned messages. */
  readonly returnedStates = { alpha: 0, beta: 0, gamma: 0 };
  readonly delayed = new Heap<Held>(({ dueAt }) => dueAt);
  readonly buried = new Set<Held>();
  private reasonBytes = 0;

  constructor(
    private readonly liveness: HeldRegister,
    private readonly marks: MarkRegister,
  ) {
    liveness.each(0, (message) => this.enter(message));
  }

  get count(): number {
    return this.liveness.count;
  }

  get unacked(): number {
    return this.count - this.returned.size - this.delayed.size - this.buried.size;
  }

  /** The RAM that held messages take apart from their bodies. Paging cannot free it. */
  get entryBytes(): number {
    const parked = this.delayed.size + this.buried.size;
    return (this.count - parked) * COSTS.heldBytes + parked * COSTS.parkedBytes + this.reasonBytes;
  }

  /** For a message that is published with a delay. */
  addDelayed(message: Held, dueAt: number): void {
    message.state = "delayed";
    message.dueAt = dueAt;
    this.liveness.takeAhead(message);
    this.enter(message);
  }

  ack(ids: readonly number[]): void {
    this.forget(this.claim(ids, "unacked", "gone"));
  }

  /** With a `dueAt` of 0 they are ready at once. */
  requeue(ids: readonly number[], dueAt: number): void {
    for (const message of this.claim(ids, "unacked", dueAt > 0 ? "delayed" : "returned")) {
      if (dueAt > 0) this.marks.delay(message, dueAt);
      this.enter(message);
    }
  }

  bury(ids: readonly number[], reason: string): void {
    for (const message of this.claim(ids, "unacked", "buried")) {
      this.marks.bury(message, reason);
      this.enter(message);
    }
  }

  revive(ids: readonly number[]): void {
    for (const message of this.claim(ids, "buried", "returned")) {
      this.buried.delete(message);
      this.reasonBytes -= reasonBytesOf(message);
      this.marks.revive(message);
      this.enter(message);
    }
  }

  /** Makes the messages that have fallen due ready. */
  release(nowMs: number): void {
    for (const message of this.delayed.takeUpTo(nowMs)) {
      message.state = "returned";
      message.dueAt = 0;
      this.enter(message);
    }
  }

  /** Makes the oldest returned message unacked. No lower id may be left in the lanes. */
  takeReturned(message: Held): void {
    this.tally(message, -1);
    this.returned.dropHead();
    this.liveness.advanceTo(message.id + 1);
    message.state = "unacked";
    this.marks.countAgain(message);
  }

  purgeReturned(): void {
    this.discardWaiting(() => true, []);
  }

  /** Removes messages that are delayed or returned. */
  withdraw(messages: ReadonlySet<Held>): void {
    const isWithdrawn = (message: Held): boolean => messages.has(message);
    if (messages.size > 0) this.discardWaiting(isWithdrawn, this.delayed.takeWhere(isWithdrawn));
  }

  /** Passes the newest message with a body in RAM to `save`, then drops that body. */
  pageOut(save: (message: Held) => void): void {
    const message = this.bodies.newest();
    save(message);
    const isReturned = message.state === "returned";
    if (isReturned) this.tally(message, -1);
    this.bodies.drop(message);
    if (isReturned) this.tally(message, 1);
  }

  /** Marks messages as gone. They must not be in `returned`, `delayed` or `buried`. */
  forget(messages: readonly Held[]): void {
    for (let index = 0; index < messages.length; index++) {
      const message = messages[index] as Held;
      if (message.body !== undefined) this.bodies.drop(message);
      this.marks.forget(message);
    }
    this.liveness.markGone(messages);
    this.bodies.sweep();
  }

  private discardWaiting(isDiscarded: (message: Held) => boolean, delayed: readonly Held[]): void {
    const returned = this.returned.takeWhere(isDiscarded);
    for (const message of returned) this.tally(message, -1);
    this.forget(returned.concat(delayed));
  }

  private enter(message: Held): void {
    if (message.state === "delayed") this.delayed.add(message);
    else if (message.state === "buried") {
      this.buried.add(message);
      this.reasonBytes += reasonBytesOf(message);
    } else {
      this.returned.add(message);
      this.tally(message, 1);
    }
  }

  /** Moves all of `ids` from one state to another, or none. */
  private claim(ids: readonly number[], from: keyof typeof NOT_IN_STATE, to: HeldState): Held[] {
    const messages = new Array<Held>(ids.length);
    for (let index = 0; index < messages.length; index++) {
      const id = ids[index] as number;
      const message = this.liveness.find(id);
      if (message?.state !== from) {
        for (const claimed of messages.slice(0, index)) claimed.state = from;
        throw new QueueError("UNKNOWN_DELIVERY", `Message ${id} ${NOT_IN_STATE[from]}`);
      }
      message.state = to;
      messages[index] = message;
    }
    return messages;
  }

  private tally(message: Held, change: number): void {
    this.returnedStates[message.body !== undefined ? "alpha" : message.indexed ? "gamma" : "beta"] += change;
  }
}

function reasonBytesOf({ reason = "" }: Held): number {
  return 2 * reason.length;
}

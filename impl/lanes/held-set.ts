import { QueueError } from "../errors.js";
import { Chunk } from "../files/chunks.js";
import type { Liveness } from "../store/index.js";
import type { Held } from "./held.js";
import { Returned } from "./returned.js";

/** Every unacked and returned message. The store knows which they are; this knows their states and bodies. */
export class HeldSet {
  readonly returned = new Returned();
  /** The states of the returned messages. */
  readonly returnedStates = { alpha: 0, beta: 0, gamma: 0 };
  inRam = 0;
  bodyBytes = 0;
  /** The whole of the chunks that bodies are still in. Most are acked before they need a copy of their own. */
  borrowedBytes = 0;
  /** It keeps acked messages until enough have gathered to pay for a sweep. */
  private withBodies: Held[] = [];

  constructor(private readonly liveness: Liveness<Held>) {}

  get count(): number {
    return this.liveness.count;
  }

  get unacked(): number {
    return this.count - this.returned.all.length;
  }

  /** Keeps the body of a message that was just taken in RAM, where it lies. */
  borrow(message: Held, chunk: Chunk, start: number): void {
    message.body = chunk;
    message.start = start;
    if (chunk.borrowers++ === 0) {
      chunk.retain();
      this.borrowedBytes += chunk.bytes.length;
    }
    this.withBodies.push(message);
    this.inRam++;
    this.bodyBytes += message.size;
  }

  /** Copies the bodies that are still in chunks, which are the newest, so that they pin nothing. */
  endLoans(): void {
    for (let index = this.withBodies.length - 1; this.borrowedBytes > 0; index--) {
      const message = this.withBodies[index] as Held;
      const { body } = message;
      if (!(body instanceof Chunk)) continue;
      message.leave(body);
      this.giveBack(body);
    }
  }

  ack(ids: readonly number[]): void {
    this.forget(this.claim(ids, "gone"));
  }

  requeue(ids: readonly number[]): void {
    for (const message of this.claim(ids, "returned")) {
      this.returned.add(message);
      this.tally(message, 1);
    }
  }

  /** Makes the oldest returned message unacked again. */
  redeliver(message: Held): void {
    this.tally(message, -1);
    this.returned.dropHead();
    message.state = "unacked";
    message.attempts++;
  }

  purgeReturned(): void {
    const messages = this.returned.all.splice(0);
    for (const message of messages) this.tally(message, -1);
    this.forget(messages);
  }

  /** Drops the newest body from RAM, once `save` has seen it. */
  pageOut(save: (message: Held) => void): void {
    let message = this.withBodies.pop() as Held;
    while (message.body === undefined) message = this.withBodies.pop() as Held;
    save(message);
    const returned = message.state === "returned";
    if (returned) this.tally(message, -1);
    this.dropBody(message);
    if (returned) this.tally(message, 1);
  }

  /** Moves all of `ids` out of the unacked state, or none. */
  private claim(ids: readonly number[], state: Held["state"]): Held[] {
    const messages = new Array<Held>(ids.length);
    for (let index = 0; index < messages.length; index++) {
      const id = ids[index] as number;
      const message = this.liveness.find(id);
      if (message?.state !== "unacked") {
        for (const claimed of messages.slice(0, index)) claimed.state = "unacked";
        throw new QueueError(
          "UNKNOWN_DELIVERY",
          `Message ${id} is not unacked, so nothing was changed. Ack or requeue each fetched message once, before closing.`,
        );
      }
      message.state = state;
      messages[index] = message;
    }
    return messages;
  }

  private forget(messages: readonly Held[]): void {
    for (let index = 0; index < messages.length; index++) {
      const message = messages[index] as Held;
      if (message.body !== undefined) this.dropBody(message);
    }
    this.liveness.markDead(messages);
    if (this.withBodies.length > 1.5 * this.inRam) {
      this.withBodies = this.withBodies.filter((message) => message.body !== undefined);
    }
  }

  private giveBack(chunk: Chunk): void {
    if (--chunk.borrowers > 0) return;
    this.borrowedBytes -= chunk.bytes.length;
    chunk.release();
  }

  private dropBody(message: Held): void {
    if (message.body instanceof Chunk) this.giveBack(message.body);
    message.body = undefined;
    this.inRam--;
    this.bodyBytes -= message.size;
  }

  private tally(message: Held, change: number): void {
    this.returnedStates[message.body !== undefined ? "alpha" : message.indexed ? "gamma" : "beta"] += change;
  }
}

import { bisect } from "../../format/bisect.js";
import type { Held } from "./held.js";

/** Messages in id order. Gone ones stay until `sweep`, so that they are removed in batches. */
export class HeldList {
  private messages: Held[] = [];
  /** Those before this place have been shifted off. */
  private start = 0;
  private lastFound = -1;

  get length(): number {
    return this.messages.length - this.start;
  }

  get firstId(): number {
    return this.length > 0 ? (this.messages[this.start] as Held).id : Number.POSITIVE_INFINITY;
  }

  push(message: Held): void {
    // V8 does not inline `push` on a list that often starts empty.
    this.messages[this.messages.length] = message;
  }

  shift(): Held {
    const message = this.messages[this.start++] as Held;
    if (this.start > this.length) this.sweep();
    return message;
  }

  find(id: number): Held | undefined {
    const { messages } = this;
    const guess = this.lastFound + 1;
    const isGuessRight = guess >= this.start && guess < messages.length && (messages[guess] as Held).id === id;
    const place = isGuessRight ? guess : this.placeOf(id);
    const message = place < messages.length ? messages[place] : undefined;
    if (message?.id !== id || message.state === "gone") return undefined;
    this.lastFound = place;
    return message;
  }

  /** Visits those that are not gone, from `id` on, until `visit` gives false. Gives whether it never did. */
  every(id: number, visit: (message: Held) => unknown): boolean {
    const { messages } = this;
    for (let place = this.placeOf(id); place < messages.length; place++) {
      const message = messages[place] as Held;
      if (message.state !== "gone" && visit(message) === false) return false;
    }
    return true;
  }

  sweep(): void {
    this.clear(this.messages.filter((message, place) => place >= this.start && message.state !== "gone"));
  }

  clear(kept: Held[] = []): void {
    this.messages = kept;
    this.start = 0;
    this.lastFound = -1;
  }

  private placeOf(id: number): number {
    const { messages } = this;
    return bisect(this.start, messages.length, (place) => (messages[place] as Held).id < id);
  }
}

import { Chunk } from "../files/chunks.js";
import type { Held } from "./held.js";

/** The bodies that held messages have in RAM. */
export class HeldBodies {
  count = 0;
  bytes = 0;
  /** The full size of the chunks that held bodies pin. Bodies are not copied out at once, since most are acked soon. */
  borrowedBytes = 0;
  /** Oldest first. Messages whose body was dropped stay until `sweep`, so that they are removed in batches. */
  private messages: Held[] = [];

  /** Leaves a newly held message's body in its chunk, and keeps the chunk from being reused. */
  borrow(message: Held, chunk: Chunk, start: number): void {
    message.body = chunk;
    message.start = start;
    if (chunk.borrowers++ === 0) {
      chunk.retain();
      this.borrowedBytes += chunk.bytes.length;
    }
    this.messages.push(message);
    this.count++;
    this.bytes += message.size;
  }

  /** Copies bodies out of their chunks, to release the chunks. Only the newest bodies are still in one. */
  endLoans(): void {
    for (let index = this.messages.length - 1; this.borrowedBytes > 0; index--) {
      const message = this.messages[index] as Held;
      const { body } = message;
      if (!(body instanceof Chunk)) continue;
      message.leave(body);
      this.giveBack(body);
    }
  }

  newest(): Held {
    while ((this.messages.at(-1) as Held).body === undefined) this.messages.pop();
    return this.messages.at(-1) as Held;
  }

  drop(message: Held): void {
    if (message.body instanceof Chunk) this.giveBack(message.body);
    message.body = undefined;
    this.count--;
    this.bytes -= message.size;
  }

  sweep(): void {
    if (this.messages.length <= 1.5 * this.count) return;
    this.messages = this.count === 0 ? [] : this.messages.filter(({ body }) => body !== undefined);
  }

  private giveBack(chunk: Chunk): void {
    if (--chunk.borrowers > 0) return;
    this.borrowedBytes -= chunk.bytes.length;
    chunk.release();
  }
}

import { Chunk } from "../files/chunks.js";
import { allocate, copyOf, type Held } from "../store/index.js";

// A short string takes a tenth of the heap that a `Buffer` of its own does.
const MOST_STRING_BYTES = 1024;

/** The bodies that held messages have in RAM. */
export class HeldBodies {
  count = 0;
  bytes = 0;
  /** The full size of the chunks that held bodies pin. Bodies are not copied out at once, since most are acked soon. */
  borrowedBytes = 0;
  /** The part of `borrowedBytes` that is not those bodies. */
  pinnedBytes = 0;
  /** In id order. Messages whose body was dropped stay until `sweep`, so that they are removed in batches. */
  private messages: Held[] = [];
  /** The same for messages that were published with a delay, whose ids may be higher than any that has been fetched. */
  private delayed: Held[] = [];

  /** Leaves a newly held message's body in its chunk, and keeps the chunk from being reused. */
  borrow(message: Held, chunk: Chunk, start: number): void {
    message.body = chunk;
    message.start = start;
    if (chunk.borrowers++ === 0) {
      chunk.retain();
      this.borrowedBytes += chunk.bytes.length;
      this.pinnedBytes += chunk.bytes.length;
    }
    this.pinnedBytes -= message.size;
    // V8 does not inline `push` on a list that often starts empty.
    this.messages[this.messages.length] = message;
    this.count++;
    this.bytes += message.size;
  }

  /** Copies the body of a message that is published with a delay, since it will not be acked soon. */
  keep(message: Held, chunk: Chunk, start: number): void {
    message.start = start;
    copyOut(message, chunk);
    this.delayed.push(message);
    this.count++;
    this.bytes += message.size;
  }

  /** Copies bodies out of their chunks, to release the chunks. Only the newest bodies are still in one. */
  endLoans(): void {
    for (let index = this.messages.length - 1; this.borrowedBytes > 0; index--) {
      const message = this.messages[index] as Held;
      const { body } = message;
      if (!(body instanceof Chunk)) continue;
      copyOut(message, body);
      this.giveBack(message, body);
    }
  }

  /** The message with the highest id. */
  newest(): Held {
    const [fetched, delayed] = [lastInRam(this.messages), lastInRam(this.delayed)];
    return ((fetched?.id ?? -1) > (delayed?.id ?? -1) ? fetched : delayed) as Held;
  }

  drop(message: Held): void {
    if (message.body instanceof Chunk) this.giveBack(message, message.body);
    message.body = undefined;
    this.count--;
    this.bytes -= message.size;
  }

  sweep(): void {
    if (this.messages.length + this.delayed.length <= 1.5 * this.count) return;
    this.messages = this.count === 0 ? [] : this.messages.filter(({ isInRam }) => isInRam);
    if (this.delayed.length > 0) this.delayed = this.delayed.filter(({ isInRam }) => isInRam);
  }

  private giveBack({ size }: Held, chunk: Chunk): void {
    this.pinnedBytes += size;
    if (--chunk.borrowers > 0) return;
    this.borrowedBytes -= chunk.bytes.length;
    this.pinnedBytes -= chunk.bytes.length;
    chunk.release();
  }
}

/** The body must be in RAM, or empty. */
export function copyBodyOf({ body, start, size }: Held): Buffer {
  if (body === undefined) return Buffer.alloc(0);
  if (typeof body !== "string") return body instanceof Chunk ? copyOf(body.bytes, start, start + size) : copyOf(body);
  const copy = allocate(size);
  copy.write(body, "latin1");
  return copy;
}

function copyOut(message: Held, { bytes }: Chunk): void {
  const { start, size } = message;
  const end = start + size;
  message.body = size <= MOST_STRING_BYTES ? bytes.toString("latin1", start, end) : copyOf(bytes, start, end);
}

/** Removes the messages after it. */
function lastInRam(messages: Held[]): Held | undefined {
  while (messages.at(-1)?.isInRam === false) messages.pop();
  return messages.at(-1);
}

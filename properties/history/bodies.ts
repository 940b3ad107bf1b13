import type { Message, Received } from "./events.js";

const SAMPLE_BYTES = 32;

const keyOf = (body: Buffer): string =>
  `${body.length} ${body.toString("latin1", 0, SAMPLE_BYTES)}${body.toString("latin1", body.length - SAMPLE_BYTES)}`;

/** Finds a message by its body, if the body is unique. This only speeds up a search, so forks of a checker share it. */
export class BodyIndex {
  private readonly messages = new Map<string, Message | "many">();

  add(message: Message): void {
    const key = keyOf(message.body);
    this.messages.set(key, this.messages.has(key) && this.messages.get(key) !== message ? "many" : message);
  }

  identify(received: Received): Received {
    const { body } = received;
    const message = body && this.messages.get(keyOf(body));
    const isKnown = body && typeof message === "object" && message.body.equals(body);
    return isKnown ? { ...received, serial: message.serial } : received;
  }
}

// Copies what the checker needs of a message, since the client goes on to overwrite its body.
import type { Delivery, Queue, StoredMessage } from "../../../impl/index.js";
import type { spec } from "../../../model/index.js";
import type { Delivered } from "../../promises/calls.js";
import { INTEGRITY, scribbleOn } from "../../promises/integrity.js";
import { Violation } from "../../promises/violation.js";
import { TRACE_LIMITS } from "../../trace/schema.js";

export function spell(headers: object = {}): string {
  for (const _ in headers) return JSON.stringify(headers);
  return "";
}

export function deliveredOf(message: Delivery | StoredMessage): Delivered {
  const { id, body, persistent, redelivered, attempts, headers, publishedAt } = message as Delivery;
  if (!Buffer.isBuffer(body)) throw new Violation(INTEGRITY.bytes, `message ${id} has a Buffer`, String(body));
  // The checker skips a field that is left out, so one that the engine left out must not look like that.
  if ([id, persistent, attempts, headers, publishedAt].includes(undefined as never)) {
    const expected = `message ${id} has an id, persistent, attempts, headers and publishedAt`;
    throw new Violation(INTEGRITY.bytes, expected, "one is missing");
  }
  const copy = Buffer.from(body);
  return { handle: id, id, body: copy, persistent, redelivered, attempts, headers: spell(headers), publishedAt };
}

export const damagedOf = (id: number): Delivered => ({ handle: id, id });

export function browseAll(queue: Queue, state: spec.State, into?: Delivered[]): Promise<Delivered[]> {
  return collect(queue.browse({ from: state }), state, into);
}

/** Adds to `into` as it goes, so the caller keeps the messages if damage makes the iterator throw at the end. */
export async function collect(
  messages: AsyncIterable<StoredMessage>,
  state: spec.State,
  into: Delivered[] = [],
): Promise<Delivered[]> {
  for await (const message of messages) {
    const { id, attempts, dueAt, reason, expiresAt = Infinity } = message;
    if ((dueAt !== undefined) !== (state === "delayed") || (reason !== undefined) !== (state === "dead")) {
      const expected = `the ${state} message ${id} has a dueAt only if delayed, and a reason only if dead`;
      throw new Violation(INTEGRITY.bytes, expected, JSON.stringify({ dueAt, reason }));
    }
    into.push(Object.assign(deliveredOf(message), { attempts: attempts + 1, state, dueAt, reason, expiresAt }));
    scribbleOn(message.body);
    if (into.length > TRACE_LIMITS.messages) break;
  }
  return into;
}

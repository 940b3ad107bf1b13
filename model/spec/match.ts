// Whether a delivery can be a given message.
import type { Received, Rules } from "./calls.js";
import { type Entry, idOf, type Queue } from "./queue.js";
import { above, below } from "./tree.js";

/** An id that was never told must lie between those of the messages before and after. */
export function idFits(queue: Queue, entry: Entry, { id }: Received): boolean {
  if (id === undefined) return true;
  const known = idOf(queue, entry);
  if (known !== undefined) return known === id;
  const { serial } = entry.message;
  return id > (below(queue.ids, serial)?.value ?? -1) && id < (above(queue.ids, serial)?.value ?? Infinity);
}

export function bodyFits({ message }: Entry, { body, persistent = message.persistent }: Received): boolean {
  return body === undefined || (persistent === message.persistent && body.equals(message.body));
}

export function flagFits(entry: Entry, { body, redelivered }: Received, rules: Rules): boolean {
  if (!rules.redelivered || body === undefined) return true;
  return entry.redelivered === "either" ? redelivered !== undefined : entry.redelivered === redelivered;
}

export function attemptsFit(entry: Entry, { attempts }: Received): boolean {
  return attempts === undefined || (attempts > entry.fewest && attempts <= entry.attempts + 1);
}

export function fits(queue: Queue, entry: Entry, received: Received, rules: Rules): boolean {
  return (
    idFits(queue, entry, received) &&
    flagFits(entry, received, rules) &&
    attemptsFit(entry, received) &&
    bodyFits(entry, received)
  );
}

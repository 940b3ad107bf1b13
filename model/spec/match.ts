// Whether a delivery can be a given message.
import type { Received, Rules } from "./calls.js";
import { type Entry, idOf, type Queue } from "./queue.js";
import { isWithin, type Standing, standingFits } from "./standing.js";
import { deadlineOf, isExpired } from "./time.js";
import { above, below } from "./tree.js";

/** An id not seen before must lie between the known ids of the older and the newer messages. */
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

export function labelFits(entry: Entry, { headers, publishedAt, expiresAt }: Received): boolean {
  if (headers !== undefined && headers !== (entry.message.headers ?? "")) return false;
  if (publishedAt !== undefined && !isWithin(publishedAt, entry.published)) return false;
  return expiresAt === undefined || isWithin(expiresAt, deadlineOf(entry) ?? { from: Infinity, to: Infinity });
}

/** Checks `redelivered`, which only a fetch reports. */
export function flagFits(entry: Entry, received: Received, rules: Rules | undefined): boolean {
  const { body, redelivered, attempts = 1, state = "ready" } = received;
  if (!rules?.redelivered || body === undefined || state !== "ready") return true;
  if (entry.redelivered !== "either") return entry.redelivered === redelivered;
  return attempts > 1 ? redelivered === true : redelivered !== undefined;
}

/** Whether an expired message was delivered. A damaged message is excused, since its deadline cannot be read. */
export const isLate = (queue: Queue, entry: Entry, { body, state = "ready" }: Received): boolean =>
  state === "ready" && body !== undefined && isExpired(queue, entry);

export const standingsOf = ({ standing, others }: Entry): readonly Standing[] => others ?? [standing];

export function fits(queue: Queue, entry: Entry, received: Received, rules: Rules | undefined): boolean {
  return (
    idFits(queue, entry, received) &&
    flagFits(entry, received, rules) &&
    standingsOf(entry).some((standing) => standingFits(standing, received)) &&
    !isLate(queue, entry, received) &&
    labelFits(entry, received) &&
    bodyFits(entry, received)
  );
}

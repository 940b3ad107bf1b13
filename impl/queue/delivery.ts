import { NO_HEADERS, openEnvelope } from "../format/envelope.js";
import { KIND, kindOf, type Stamp, timeOf } from "../format/stamp.js";
import type { Held } from "../store/index.js";
import type { Delivery } from "../types.js";

export interface Origins {
  /** Messages below this id may have had a delivery that a crash kept from being counted. */
  readonly deliveredBelow: number;
  /** Used as `publishedAt` for messages from format 1, which did not store it. */
  readonly openedAtMs: number;
}

export function toDelivery({ id, stamp, persistent, attempts }: Held, stored: Buffer, origins: Origins): Delivery {
  const redelivered = attempts > 1 || id < origins.deliveredBelow;
  if (kindOf(stamp) === KIND.plain) {
    const publishedAt = stampedAt(stamp, origins);
    return { id, body: stored, persistent, redelivered, attempts, headers: NO_HEADERS, publishedAt };
  }
  const { body, headers, publishedAt } = openEnvelope(stored);
  return { id, body, persistent, redelivered, attempts, headers, publishedAt };
}

export function stampedAt(stamp: Stamp, { openedAtMs }: Origins): number {
  return timeOf(stamp) || openedAtMs;
}

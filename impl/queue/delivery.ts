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

type Unfinished = { -readonly [Field in keyof Delivery]: Delivery[Field] };

function Delivered(
  this: Unfinished,
  { id, stamp, persistent, attempts }: Held,
  stored: Buffer,
  origins: Origins,
): void {
  const opened = kindOf(stamp) === KIND.plain ? undefined : openEnvelope(stored);
  this.id = id;
  this.body = opened?.body ?? stored;
  this.persistent = persistent;
  this.redelivered = attempts > 1 || id < origins.deliveredBelow;
  this.attempts = attempts;
  this.headers = opened?.headers ?? NO_HEADERS;
  this.publishedAt = opened?.publishedAt ?? stampedAt(stamp, origins);
}
Delivered.prototype = Object.prototype;

/**
 * Makes plain objects, but not with a literal. If one large batch outlives a scavenge, V8 puts all that the literal
 * makes from then on in its old generation, and only full collections can free the bodies.
 */
export const PlainDelivery = Delivered as unknown as new (message: Held, stored: Buffer, origins: Origins) => Delivery;

export function stampedAt(stamp: Stamp, { openedAtMs }: Origins): number {
  return timeOf(stamp) || openedAtMs;
}

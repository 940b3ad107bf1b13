/**
 * What is stored for a message with headers, a deadline or a delay. Little-endian:
 *
 *   0  f64  when it was published
 *   8  f64  when it expires, or infinity
 *  16  u32  size of the headers
 *  20       the headers, as JSON, unless there are none; then the body
 */
import { COSTS } from "../costs.js";
import type { Headers } from "../types.js";
import { view } from "./bytes.js";

const ENVELOPE_BYTES = COSTS.envelopeBytes;
export const NO_ENVELOPE: Uint8Array = Buffer.alloc(0);
export const NO_HEADERS: Headers = Object.freeze({});

export interface Opened {
  readonly body: Buffer;
  readonly headers: Headers;
  readonly publishedAt: number;
}

/** All that comes before the body. `headers` are JSON, or empty. */
export function envelopeOf(publishedAt: number, expiresAt: number, headers: string): Buffer {
  const size = Buffer.byteLength(headers);
  const envelope = Buffer.allocUnsafe(ENVELOPE_BYTES + size);
  envelope.writeDoubleLE(publishedAt, 0);
  envelope.writeDoubleLE(expiresAt, 8);
  envelope.writeUInt32LE(size, 16);
  envelope.write(headers, ENVELOPE_BYTES);
  return envelope;
}

export function envelopeFits(bytes: Buffer, start: number, end: number): boolean {
  return start + ENVELOPE_BYTES <= end && start + ENVELOPE_BYTES + bytes.readUInt32LE(start + 16) <= end;
}

export function deadlineOf(stored: Buffer): number {
  return stored.readDoubleLE(8);
}

export function bodySizeOf(stored: Buffer): number {
  return stored.length - ENVELOPE_BYTES - stored.readUInt32LE(16);
}

/** The body is a view of `stored`. */
export function openEnvelope(stored: Buffer): Opened {
  const start = stored.length - bodySizeOf(stored);
  return {
    body: view(stored, start, stored.length),
    headers: start === ENVELOPE_BYTES ? NO_HEADERS : JSON.parse(stored.toString("utf8", ENVELOPE_BYTES, start)),
    publishedAt: stored.readDoubleLE(0),
  };
}

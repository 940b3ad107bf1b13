/** A block is a frame whose content is records: a u32 size, then the body. */

import { NOTES_BYTES } from "./ack-note.js";
import { powerOfTwoUpTo, view } from "./bytes.js";
import { envelopeFits } from "./envelope.js";
import { HEADER_BYTES, type Header } from "./frame.js";
import { KIND, kindOf, type Stamp } from "./stamp.js";

export const PREFIX_BYTES = 4;
// Large enough to make a checksum's fixed cost small, and small enough to read for one message.
export const USUAL_BLOCK_BYTES: number = 8 * 2 ** 10;
export const MOST_BLOCK_BYTES: number = 64 * 2 ** 10;

/** How large a block that starts with a body of this size may grow. A power of two, like the buffers for reads. */
export function blockBytes(headSize: number): number {
  return powerOfTwoUpTo(Math.min(Math.max(USUAL_BLOCK_BYTES, 16 * headSize), MOST_BLOCK_BYTES));
}

/** The most disk that a message takes in a file: a block to itself. */
export function recordBytes(size: number): number {
  return HEADER_BYTES + PREFIX_BYTES + size;
}

export function sizeAt(bytes: Uint8Array, at: number): number {
  return (
    (bytes[at] as number) |
    ((bytes[at + 1] as number) << 8) |
    ((bytes[at + 2] as number) << 16) |
    ((bytes[at + 3] as number) << 24)
  );
}

/** Gives the offset after the record. */
export function putRecord(bytes: Uint8Array, at: number, envelope: Uint8Array, body: Uint8Array): number {
  const size = envelope.length + body.length;
  bytes[at] = size;
  bytes[at + 1] = size >>> 8;
  bytes[at + 2] = size >>> 16;
  bytes[at + 3] = size >>> 24;
  if (envelope.length > 0) bytes.set(envelope, at + PREFIX_BYTES);
  bytes.set(body, at + PREFIX_BYTES + envelope.length);
  return at + PREFIX_BYTES + size;
}

/** Whether the records fill the frame at `start` exactly. Check this before trusting any record's size. */
export function recordsFit(bytes: Buffer, start: number, { length, count, stamp, isNoted }: Header): boolean {
  const areInEnvelopes = kindOf(stamp) !== KIND.plain;
  const end = start + length - (isNoted ? NOTES_BYTES : 0);
  let at = start + HEADER_BYTES;
  for (let left = count; left > 0; left--) {
    if (at + PREFIX_BYTES > end) return false;
    const next = at + PREFIX_BYTES + (sizeAt(bytes, at) >>> 0);
    if (areInEnvelopes && (next > end || !envelopeFits(bytes, at + PREFIX_BYTES, next))) return false;
    at = next;
  }
  return at === end;
}

export type VisitRecord = (id: number, body: Buffer, stamp: Stamp) => void;

export function eachRecord(
  bytes: Buffer,
  start: number,
  firstId: number,
  count: number,
  stamp: Stamp,
  visit: VisitRecord,
): void {
  for (let id = firstId, at = start; id < firstId + count; id++) {
    const end = at + PREFIX_BYTES + sizeAt(bytes, at);
    visit(id, view(bytes, at + PREFIX_BYTES, end), stamp);
    at = end;
  }
}

export function eachRecordOfFrame(frame: Buffer, header: Header, visit: VisitRecord): void {
  eachRecord(frame, HEADER_BYTES, header.firstId, header.count, header.stamp, visit);
}

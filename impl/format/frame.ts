/**
 * A frame is the unit of checksumming in every file but `.index` and `.pages`. Little-endian:
 *
 *   0  u32  CRC-32 of bytes 4 to 32, seeded with the file's salt, so that no body is mistaken for a header
 *   4  u32  the frame's own offset, so that a misplaced frame is rejected
 *   8  u32  length, header included
 *  12  u32  CRC-32 of the content
 *  16  f64  id of the first message; the others follow without gaps
 *  24  u32  the low bits of the messages' stamp
 *  28  u16  number of messages; the top bit is set if the content ends in a note of acks
 *  30  u16  bit 0: a proof, set if every earlier byte of the file was durable before this frame was written;
 *           bit 1: always set; bit 2: set if the bodies are empty; the rest: the high bits of the stamp
 *  32       content
 *
 * In format 1, bit 1 is not set, there is no stamp, and the size of the first body is at 24.
 * A crash can leave any sectors of the last write missing. Damage before a proof is not from a crash.
 */

import { NOTES_BYTES } from "./ack-note.js";
import { checksum, unflipBit } from "./bytes.js";
import type { Stamp } from "./stamp.js";

export const HEADER_BYTES = 32;
/** Stands for the size of a body that is not empty, and has not been read yet. */
export const UNKNOWN_SIZE = -1;
const OFFSET_FIELD = 4;
const SPAN_BYTES = 2 ** 16;
const PROOF = 1;
const STAMPED = 2;
const EMPTY = 4;
const NOTED = 2 ** 15;
const FLAG_BITS = 3;
const SIZE_PREFIX_BYTES = 4;

export interface FrameFields {
  readonly offset: number;
  readonly length: number;
  readonly firstId: number;
  /** The size of the first body. In a header that was read, it may be `UNKNOWN_SIZE`. */
  readonly headSize: number;
  readonly stamp: Stamp;
  readonly count: number;
  readonly isNoted?: boolean;
}

export interface Header extends FrameFields {
  readonly proof: boolean;
}

/** Writes the header at `start`, before content that is already in place. */
export function sealFrame(bytes: Buffer, start: number, salt: number, fields: FrameFields): void {
  bytes.writeUInt32LE(fields.offset, start + OFFSET_FIELD);
  bytes.writeUInt32LE(fields.length, start + 8);
  bytes.writeUInt32LE(contentCrc(bytes, start, fields.length), start + 12);
  bytes.writeDoubleLE(fields.firstId, start + 16);
  bytes.writeUInt32LE(fields.stamp >>> 0, start + 24);
  bytes.writeUInt16LE(fields.count | (fields.isNoted ? NOTED : 0), start + 28);
  const flags = STAMPED | (fields.headSize === 0 ? EMPTY : 0);
  bytes.writeUInt16LE((Math.floor(fields.stamp / 2 ** 32) << FLAG_BITS) | flags, start + 30);
  bytes.writeUInt32LE(headerCrc(bytes, start, salt), start);
}

export function markProof(bytes: Buffer, start: number, salt: number): void {
  bytes.writeUInt16LE(bytes.readUInt16LE(start + 30) | PROOF, start + 30);
  bytes.writeUInt32LE(headerCrc(bytes, start, salt), start);
}

/** The header at `start`, if it is intact and belongs at `offset` of the file with this salt. */
export function readHeader(bytes: Buffer, start: number, salt: number, offset: number): Header | undefined {
  const length = bytes.readUInt32LE(start + 8);
  if (bytes.readUInt32LE(start + OFFSET_FIELD) !== offset || length <= HEADER_BYTES) return undefined;
  if (bytes.readUInt32LE(start) !== headerCrc(bytes, start, salt)) return undefined;
  const firstId = bytes.readDoubleLE(start + 16);
  const word = bytes.readUInt32LE(start + 24);
  const count = bytes.readUInt16LE(start + 28) & ~NOTED;
  const isNoted = (bytes.readUInt16LE(start + 28) & NOTED) !== 0;
  const flags = bytes.readUInt16LE(start + 30);
  const sizeIfAlone =
    count === 1 ? length - HEADER_BYTES - SIZE_PREFIX_BYTES - (isNoted ? NOTES_BYTES : 0) : UNKNOWN_SIZE;
  const headSize = flags & STAMPED ? (flags & EMPTY ? 0 : sizeIfAlone) : word;
  const stamp = flags & STAMPED ? (flags >>> FLAG_BITS) * 2 ** 32 + word : 0;
  if (!Number.isSafeInteger(firstId) || firstId < 0 || headSize > length || count > length) return undefined;
  return { offset, length, firstId, headSize, stamp, count, isNoted, proof: (flags & PROOF) !== 0 };
}

export function contentIsIntact(bytes: Buffer, start: number, header: Header): boolean {
  return bytes.readUInt32LE(start + 12) === contentCrc(bytes, start, header.length);
}

/** The first header in `bytes` from `start` on that `accepts` takes. `bytes` begin at `base` in the file. */
export function searchHeader(
  bytes: Buffer,
  start: number,
  base: number,
  salt: number,
  accepts: (header: Header) => boolean,
): Header | undefined {
  return searchOffsets(bytes, start, base, (at) => {
    const header = at + HEADER_BYTES <= bytes.length ? readHeader(bytes, at, salt, base + at) : undefined;
    return header !== undefined && accepts(header) ? header : undefined;
  });
}

/** Calls `read` at each position whose bytes 4 to 8 could be its own file offset, until `read` gives a result. */
export function searchOffsets<T>(
  bytes: Buffer,
  start: number,
  base: number,
  read: (at: number) => T | undefined,
): T | undefined {
  const upperHalf = Buffer.alloc(2);
  const lag = OFFSET_FIELD + upperHalf.length;
  // The upper half of the offset is constant within each 64 KiB span, so a native search can look for it.
  for (let from = start, to = 0; from < bytes.length; from = to) {
    const span = Math.floor((base + from) / SPAN_BYTES);
    to = (span + 1) * SPAN_BYTES - base;
    upperHalf.writeUInt16LE(span % SPAN_BYTES);
    const part = bytes.subarray(0, to + lag + 1);
    for (let at = from; at < to; at++) {
      // In the first span the upper half is zero, which matches too often for a search to help.
      if (span > 0) at = part.indexOf(upperHalf, at + lag) - lag;
      if (at < 0 || at + lag > bytes.length) break;
      const found = bytes[at + OFFSET_FIELD] === ((base + at) & 0xff) ? read(at) : undefined;
      if (found !== undefined) return found;
    }
  }
  return undefined;
}

export function unflipHeader(bytes: Buffer, start: number, salt: number): boolean {
  return unflipBit(bytes, start, start + 4, start + HEADER_BYTES, salt);
}

export function unflipContent(bytes: Buffer, start: number, { length }: Header): boolean {
  return unflipBit(bytes, start + 12, start + HEADER_BYTES, start + length);
}

function headerCrc(bytes: Buffer, start: number, salt: number): number {
  return checksum(bytes, start + 4, start + HEADER_BYTES, salt);
}

function contentCrc(bytes: Buffer, start: number, length: number): number {
  return checksum(bytes, start + HEADER_BYTES, start + length);
}

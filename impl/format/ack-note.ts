/**
 * A block of the log may end in a note of one range of gone ids, so that acks and publishes share a write.
 * The journal hears of them later. Little-endian:
 *
 *   0  u32  CRC-32 of the rest, seeded with the file's salt
 *   4  u32  the note's own offset
 *   8  f64  first id
 *  16  u32  number of ids
 *
 * It is there twice, and is found by its offset alone. So no flipped bit hides it, whatever that does to its block.
 */
import { checksum } from "./bytes.js";
import type { IdRange } from "./id-ranges.js";

export const NOTE_BYTES = 20;
/** What the copies add to a block. */
export const NOTES_BYTES: number = 2 * NOTE_BYTES;
export const MOST_NOTED_IDS: number = 2 ** 32 - 1;

/** Puts the copies at `start`, for `offset` of the file with this salt. */
export function putNotes(bytes: Buffer, start: number, salt: number, offset: number, range: IdRange): void {
  for (let at = start; at < start + NOTES_BYTES; at += NOTE_BYTES) {
    bytes.writeUInt32LE(offset + at - start, at + 4);
    bytes.writeDoubleLE(range.firstId, at + 8);
    bytes.writeUInt32LE(range.endId - range.firstId, at + 16);
    bytes.writeUInt32LE(checksum(bytes, at + 4, at + NOTE_BYTES, salt), at);
  }
}

/** The note at `start`, if it is intact and belongs at `offset` of the file with this salt. */
export function readNote(bytes: Buffer, start: number, salt: number, offset: number): IdRange | undefined {
  if (start + NOTE_BYTES > bytes.length || bytes.readUInt32LE(start + 4) !== offset) return undefined;
  if (bytes.readUInt32LE(start) !== checksum(bytes, start + 4, start + NOTE_BYTES, salt)) return undefined;
  const firstId = bytes.readDoubleLE(start + 8);
  const endId = firstId + bytes.readUInt32LE(start + 16);
  return firstId >= 0 && Number.isSafeInteger(endId) ? { firstId, endId } : undefined;
}

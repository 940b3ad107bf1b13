/**
 * A block of the log may end in a note of one range of removed ids, so that acks and publishes share a write.
 * The journal records them later. After a crash, readers apply the notes that lie past the length that the journal
 * gives for the newest log. Little-endian:
 *
 *   0  u32  CRC-32 of the rest, seeded with the file's salt
 *   4  u32  the note's own offset
 *   8  f64  first id
 *  16  u32  number of ids
 *
 * The note is written twice, and can be found without its block's header, so one flipped bit cannot hide it.
 */
import { checksum } from "./bytes.js";
import type { IdRange } from "./id-ranges.js";

export const NOTE_BYTES = 20;
/** The size of the note's two copies. */
export const NOTES_BYTES: number = 2 * NOTE_BYTES;
export const MOST_NOTED_IDS: number = 2 ** 32 - 1;

/** Writes both copies into `bytes` at `start`. They will be stored at `offset` in the file with this salt. */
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

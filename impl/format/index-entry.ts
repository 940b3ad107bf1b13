/**
 * An index file holds whole index pages, as entries in id order. Each entry locates consecutive messages in one
 * block. Little-endian:
 *
 *   0  u32  CRC-32 of the rest of the entry, seeded with the file's salt and the entry's offset
 *   4  f64  first id
 *  12  f64  number of the file that holds the block
 *  20  u32  offset of the block
 *  24  u32  length of the block
 *  28  i32  size of the first body, or -1 if it is only known not to be empty
 *  32  u32  number of messages
 *  36  u48  their stamp, which format 1 lacks
 *
 * An index can be rebuilt from the blocks, so damage to it costs only the time to scan them.
 */

import { checksum } from "./bytes.js";
import type { FileName } from "./names.js";
import type { Stamp } from "./stamp.js";

export const ENTRY_BYTES = 42;
const FORMAT_1_ENTRY_BYTES = 36;
const STAMP_BYTES = 6;

export interface IndexEntry {
  readonly id: number;
  readonly fileNumber: number;
  readonly blockOffset: number;
  readonly blockLength: number;
  readonly headSize: number;
  readonly count: number;
  readonly stamp: Stamp;
}

export function entryBytesOf({ queue }: FileName): number {
  return queue === undefined ? FORMAT_1_ENTRY_BYTES : ENTRY_BYTES;
}

/** Writes the entry into `bytes` at `start`. It will be stored at `offset` in the named file. */
export function writeEntry(bytes: Buffer, start: number, name: FileName, offset: number, entry: IndexEntry): void {
  bytes.writeDoubleLE(entry.id, start + 4);
  bytes.writeDoubleLE(entry.fileNumber, start + 12);
  bytes.writeUInt32LE(entry.blockOffset, start + 20);
  bytes.writeUInt32LE(entry.blockLength, start + 24);
  bytes.writeInt32LE(entry.headSize, start + 28);
  bytes.writeUInt32LE(entry.count, start + 32);
  bytes.writeUIntLE(entry.stamp, start + 36, STAMP_BYTES);
  bytes.writeUInt32LE(entryCrc(bytes, start, name, offset), start);
}

/** The entry at `start`, if it is intact and belongs at `offset` of that file. */
export function readEntry(bytes: Buffer, start: number, name: FileName, offset: number): IndexEntry | undefined {
  if (start + entryBytesOf(name) > bytes.length) return undefined;
  if (bytes.readUInt32LE(start) !== entryCrc(bytes, start, name, offset)) return undefined;
  const entry = {
    id: bytes.readDoubleLE(start + 4),
    fileNumber: bytes.readDoubleLE(start + 12),
    blockOffset: bytes.readUInt32LE(start + 20),
    blockLength: bytes.readUInt32LE(start + 24),
    headSize: bytes.readInt32LE(start + 28),
    count: bytes.readUInt32LE(start + 32),
    stamp: entryBytesOf(name) === ENTRY_BYTES ? bytes.readUIntLE(start + 36, STAMP_BYTES) : 0,
  };
  return Number.isSafeInteger(entry.id) && entry.count > 0 ? entry : undefined;
}

/** The first id of the index page after the one that holds `id`. */
export function pageEnd(id: number, pageEntries: number): number {
  return id - (id % pageEntries) + pageEntries;
}

function entryCrc(bytes: Buffer, start: number, name: FileName, offset: number): number {
  return checksum(bytes, start + 4, start + entryBytesOf(name), (name.salt ^ offset) >>> 0);
}

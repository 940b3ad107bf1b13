// Changes to a file's bytes that its checksums do not give away.
import { crc32 } from "node:zlib";
import { HEADER_BYTES, readHeader } from "../../../impl/format/frame.js";
import { ENTRY_BYTES } from "../../../impl/format/index-entry.js";

export function framesOf(content, salt, from) {
  const header = from + HEADER_BYTES <= content.length && readHeader(content, from, salt, from);
  return header ? [header, ...framesOf(content, salt, from + header.length)] : [];
}

export function reseal(content, offset, salt) {
  const frame = content.subarray(offset, offset + Math.max(content.readUInt32LE(offset + 8), HEADER_BYTES));
  frame.writeUInt32LE(crc32(frame.subarray(HEADER_BYTES)), 12);
  frame.writeUInt32LE(crc32(frame.subarray(4, HEADER_BYTES), salt), 0);
}

export function forgeEntry(content, index, salt, edit) {
  const offset = index * ENTRY_BYTES;
  const entry = content.subarray(offset, offset + ENTRY_BYTES);
  edit(entry);
  entry.writeUInt32LE(crc32(entry.subarray(4), (salt ^ offset) >>> 0));
}

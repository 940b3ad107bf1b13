import { crc32, deflateSync } from "node:zlib";

// Node's zlib looks for the CPU's CRC instructions only when a stream is set up. Until then it is 5 times slower.
deflateSync("");

const CRC_POLYNOMIAL = 0xedb88320;

/** The constructor that `subarray` uses. Calling it directly skips argument checks, and is several times faster. */
export const BufferView = (Buffer as unknown as Record<symbol, unknown>)[Symbol.species] as new (
  memory: ArrayBufferLike,
  offset: number,
  length: number,
) => Buffer;

export function view(bytes: Uint8Array, start: number, end: number): Buffer {
  return new BufferView(bytes.buffer, bytes.byteOffset + start, end - start);
}

/** For `most` below 2^31. */
export function powerOfTwoUpTo(most: number): number {
  return most < 1 ? 0 : 1 << (31 - Math.clz32(most));
}

export function checksum(bytes: Uint8Array, start: number, end: number, seed = 0): number {
  return crc32(view(bytes, start, end), seed);
}

/**
 * If one flipped bit explains why the checksum stored at `storedAt` is not that of `bytes[start, end)`, flips it back.
 * Other damage is mistaken for a flipped bit with probability (bits in the range) / 2^32, so recheck a long range.
 */
export function unflipBit(bytes: Buffer, storedAt: number, start: number, end: number, seed = 0): boolean {
  const actual = checksum(bytes, start, end, seed);
  const difference = bytes.readUInt32LE(storedAt) ^ actual;
  if (difference === 0) return false;
  if ((difference & (difference - 1)) === 0) {
    bytes.writeUInt32LE(actual, storedAt);
    return true;
  }
  // A CRC is linear: what a flipped bit does to it depends only on the bit's distance from the end.
  for (let bit = 8 * (end - start) - 1, effect = 1; bit >= 0; bit--) {
    effect = (effect >>> 1) ^ (effect & 1 ? CRC_POLYNOMIAL : 0);
    if (effect !== difference) continue;
    const at = start + Math.floor(bit / 8);
    bytes[at] = (bytes[at] as number) ^ (1 << (bit % 8));
    return true;
  }
  return false;
}

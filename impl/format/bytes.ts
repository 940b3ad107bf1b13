import { markAsUntransferable } from "node:worker_threads";
import { crc32, deflateSync } from "node:zlib";

// Node's zlib looks for the CPU's CRC instructions only when a stream is set up. Until then it is 5 times slower.
deflateSync("");

/** What `subarray` constructs, without the argument checks that cost several times as much. */
export const BufferView = (Buffer as unknown as Record<symbol, unknown>)[Symbol.species] as new (
  memory: ArrayBufferLike,
  offset: number,
  length: number,
) => Buffer;

export function view(bytes: Uint8Array, start: number, end: number): Buffer {
  return new BufferView(bytes.buffer, bytes.byteOffset + start, end - start);
}

/** For memory that several bodies are views of: posting one to a worker must not empty its neighbours. */
export function share(slab: Buffer): void {
  markAsUntransferable(slab.buffer);
}

export function checksum(bytes: Uint8Array, start: number, end: number, seed = 0): number {
  return crc32(view(bytes, start, end), seed);
}

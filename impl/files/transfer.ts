import { ignore } from "../errors.js";
import { BufferView } from "../format/bytes.js";
import { type DiskFile, PAGE_BYTES } from "./disk.js";

const ZEROS = new ArrayBuffer(256 * 2 ** 10);

/** Reads until `buffers` are full or the file ends. Gives the bytes read. */
export async function readFully(file: DiskFile, buffers: readonly Uint8Array[], position: number): Promise<number> {
  let total = 0;
  for (let rest = buffers; rest.length > 0; ) {
    const bytes = await file.read(rest, position + total);
    if (bytes === 0) break;
    total += bytes;
    rest = after(rest, bytes);
  }
  return total;
}

/** Writes `buffers`, or at least their first `needed` bytes. Gives the bytes written. */
export async function writeFully(
  file: DiskFile,
  buffers: readonly Uint8Array[],
  position: number,
  needed = Number.POSITIVE_INFINITY,
): Promise<number> {
  let total = 0;
  for (let rest = buffers; rest.length > 0 && total < needed; ) {
    const bytes = await file.write(rest, position + total);
    total += bytes;
    rest = after(rest, bytes);
  }
  return total;
}

export function bytesIn(buffers: readonly Uint8Array[]): number {
  let bytes = 0;
  for (let index = 0; index < buffers.length; index++) bytes += (buffers[index] as Uint8Array).length;
  return bytes;
}

export function zeros(bytes: number): Uint8Array[] {
  const buffers: Uint8Array[] = [];
  for (let rest = bytes; rest > 0; rest -= ZEROS.byteLength) {
    buffers.push(new BufferView(ZEROS, 0, Math.min(rest, ZEROS.byteLength)));
  }
  return buffers;
}

export function isZeros({ buffer }: Uint8Array): boolean {
  return buffer === ZEROS;
}

export function bytesToPageEnd(offset: number): number {
  return (PAGE_BYTES - (offset % PAGE_BYTES)) % PAGE_BYTES;
}

/** The first `bytes` of `buffers`. */
export function before(buffers: readonly Uint8Array[], bytes: number): Uint8Array[] {
  const kept: Uint8Array[] = [];
  let rest = bytes;
  for (const buffer of buffers) {
    if (rest <= 0) break;
    kept.push(buffer.length <= rest ? buffer : buffer.subarray(0, rest));
    rest -= buffer.length;
  }
  return kept;
}

/** All but the first `bytes` of `buffers`. */
export function after(buffers: readonly Uint8Array[], bytes: number): Uint8Array[] {
  const kept: Uint8Array[] = [];
  let rest = bytes;
  for (const buffer of buffers) {
    if (rest < buffer.length) kept.push(rest > 0 ? buffer.subarray(rest) : buffer);
    rest -= buffer.length;
  }
  return kept;
}

export async function withFile<T>(opening: Promise<DiskFile>, use: (file: DiskFile) => Promise<T>): Promise<T> {
  const file = await opening;
  // A failed close loses nothing: whatever must be durable was synced before.
  return use(file).finally(() => file.close().catch(ignore));
}

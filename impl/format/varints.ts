/** Whole numbers up to 2^53, seven bits to a byte, lowest first. The top bit of a byte says that another follows. */

export const MOST_VARINT_BYTES = 8;

/** Gives the offset after the number. */
export function putVarint(bytes: Uint8Array, start: number, value: number): number {
  let at = start;
  let rest = value;
  for (; rest >= 128; rest = Math.floor(rest / 128)) bytes[at++] = 128 + (rest % 128);
  bytes[at] = rest;
  return at + 1;
}

/** Gives `undefined` if a number is cut short or too large. */
export function readVarints(bytes: Uint8Array): Float64Array | undefined {
  const values = new Float64Array(bytes.length);
  let count = 0;
  let value = 0;
  let scale = 1;
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at] as number;
    value += (byte & 127) * scale;
    scale *= 128;
    if (byte >= 128) continue;
    if (!Number.isSafeInteger(value)) return undefined;
    values[count++] = value;
    value = 0;
    scale = 1;
  }
  return scale === 1 ? values.subarray(0, count) : undefined;
}

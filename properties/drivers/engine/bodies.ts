import { Draw } from "../../disk/draw.js";
import type { Fill } from "../../trace/schema.js";

/** Starts each random body that is long enough, followed by its serial, so that the meter can spot it in a write. */
export const TAG = Buffer.from([0xb0, 0xd1, 0xe5, 0x7a, 0x96, 0x0f]);
export const TAGGED_BYTES: number = TAG.length + 4;

// A prime length, so that no two blocks of a long body are alike. Slicing it is far cheaper than drawing each byte.
const NOISE_BYTES = 65_521;
const draw = new Draw(0);
const noise = Buffer.from(Uint8Array.from({ length: NOISE_BYTES }, () => draw.below(256)));
const NOISE_TWICE = Buffer.concat([noise, noise]);

/** The body of a trace's `serial`th message. A `record` body repeats `written`, if there is any. */
export function bodyOf(seed: number, serial: number, size: number, fill: Fill = "random", written?: Buffer): Buffer {
  const body = Buffer.allocUnsafe(size);
  if (fill === "zeros" || fill === "ones") return body.fill(fill === "zeros" ? 0 : 0xff);
  if (fill === "record" && written?.length) return body.fill(written);
  if (fill === "text") {
    const word = `é${serial}𝄞`;
    return body.fill(word).fill(".", size - (size % Buffer.byteLength(word)));
  }
  const start = ((seed % NOISE_BYTES) + serial * 7919) % NOISE_BYTES;
  body.fill(NOISE_TWICE.subarray(start, start + NOISE_BYTES));
  if (size >= TAGGED_BYTES) body.writeUInt32LE(serial, TAG.copy(body));
  return body;
}

/**
 * Memory for bodies that are handed to consumers. Small ones share an `ArrayBuffer`, since one each would cost more
 * than all the rest of a fetch. No consumer may then detach it, or the neighbours would be emptied.
 */

import { BufferView, powerOfTwoUpTo, view } from "../../format/bytes.js";
import { USUAL_BLOCK_BYTES } from "../../format/records.js";
import { undetachable } from "./undetachable.js";

const SLAB_BYTES = USUAL_BLOCK_BYTES;
const MOST_SLAB_BYTES = 2 ** 20;
/** Before Node 24, only a full collection frees a slab. From this size on, that costs more than an `ArrayBuffer` for each body. */
export const LEAST_LONE_BYTES: number = 8 * 2 ** 10;
/** A body that is kept pins `SLAB_BYTES`, or at most this many times its size. */
export const MOST_PINNED_RATIO = 32;

let slab: ArrayBufferLike | undefined;
let slabUsed = SLAB_BYTES;

/** Uninitialised memory. If `isShared`, it will hold more than one body. */
export function allocate(bytes: number, isShared: boolean): Buffer {
  if (bytes > SLAB_BYTES / 2) {
    return isShared ? new BufferView(undetachable(bytes), 0, bytes) : Buffer.allocUnsafeSlow(bytes);
  }
  if (slab === undefined || slabUsed + bytes > SLAB_BYTES) {
    slab = undetachable(SLAB_BYTES);
    slabUsed = 0;
  }
  const part = new BufferView(slab, slabUsed, bytes);
  slabUsed += aligned(bytes);
  return part;
}

/** Memory for many bodies at once. Each `ArrayBuffer` is dear to make and to collect, so larger bodies share larger ones. */
export class Slabs {
  private slab: ArrayBufferLike | undefined;
  private slabBytes = 0;
  private used = 0;

  /** As `allocate`, for bodies of about `bodyBytes` each. `expectedBytes` is about all that is still to be asked for. */
  allocate(bytes: number, isShared: boolean, bodyBytes: number, expectedBytes: number): Buffer {
    if (!isShared && bytes >= LEAST_LONE_BYTES) return allocate(bytes, false);
    const mostBytes = Math.min(MOST_PINNED_RATIO * bodyBytes, MOST_SLAB_BYTES);
    if (this.slab === undefined || this.used + bytes > this.slabBytes || this.slabBytes > mostBytes) {
      const slabBytes = powerOfTwoUpTo(Math.min(mostBytes, 1.25 * expectedBytes));
      if (slabBytes <= SLAB_BYTES || slabBytes < 2 * bytes) return allocate(bytes, isShared);
      this.slab = undetachable(slabBytes);
      this.slabBytes = slabBytes;
      this.used = 0;
    }
    const part = new BufferView(this.slab, this.used, bytes);
    this.used += aligned(bytes);
    return part;
  }
}

export function copyOf(bytes: Uint8Array, start = 0, end: number = bytes.length): Buffer {
  const copy = allocate(end - start, false);
  copy.set(view(bytes, start, end));
  return copy;
}

function aligned(bytes: number): number {
  return (bytes + 7) & ~7;
}

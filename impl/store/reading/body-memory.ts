/**
 * Memory for bodies that are handed to consumers. Small ones share an `ArrayBuffer` (a slab), since one each would cost
 * more than all the rest of a fetch. A slab must be undetachable, or transferring one body would empty the others.
 */

import { BufferView, powerOfTwoUpTo, view } from "../../format/bytes.js";
import { USUAL_BLOCK_BYTES } from "../../format/records.js";
import { IS_UNDETACHABLE_COSTLY, undetachable } from "./undetachable.js";

const SLAB_BYTES = USUAL_BLOCK_BYTES;
const MOST_SLAB_BYTES = 2 ** 20;
/** Bodies this large get their own `ArrayBuffer`, which is cheaper: before Node 24, only a full GC frees a slab. */
const LEAST_LONE_BYTES = 8 * 2 ** 10;
/** Too few to fill the largest slab that they may share. */
const FEW_BODIES = 32;
/** A body that a consumer keeps pins `SLAB_BYTES`, or at most this many times its size. */
export const MOST_PINNED_RATIO = 32;

let slab: ArrayBufferLike | undefined;
let slabUsed = SLAB_BYTES;

/** Whether a fetch that copies about `count` bodies of this size out of RAM should give them shared memory. */
export function isWorthSharing(bodyBytes: number, count: number): boolean {
  if (count === 1) return false;
  if (!IS_UNDETACHABLE_COSTLY) return bodyBytes < LEAST_LONE_BYTES;
  return bodyBytes < (count <= FEW_BODIES ? LEAST_LONE_BYTES / 16 : LEAST_LONE_BYTES / 4);
}

/** Uninitialised memory. If `isShared`, it will hold more than one body. */
export function allocate(bytes: number, isShared: boolean): Buffer {
  // With its collection, a slab costs about as much as 32 plain buffers.
  if (bytes > SLAB_BYTES / (isShared ? 2 : 32)) {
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

/** Memory for a batch of bodies. An `ArrayBuffer` is costly to make and collect, so larger bodies get larger slabs. */
export class Slabs {
  private slab: ArrayBufferLike | undefined;
  private slabBytes = 0;
  private used = 0;

  /** Like `allocate`, for bodies of about `bodyBytes` each. `expectedBytes` estimates the rest of the batch. */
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

/**
 * Memory for bodies that are handed to consumers. Small ones share an `ArrayBuffer` (a slab), since one each would cost
 * more than all the rest of a fetch. A slab must be undetachable, or transferring one body would empty the others.
 */

import { powerOfTwoUpTo, view } from "../../format/bytes.js";
import { noteAllocated } from "./scavenge.js";
import { IS_UNDETACHABLE_COSTLY, undetachable } from "./undetachable.js";

// V8 keeps a buffer this small in its own heap, which is cheaper than a costly slab.
const MOST_ON_HEAP_BYTES = 64;
// A body that a consumer keeps pins this much, or at most this many times its size.
const LEAST_SLAB_BYTES = 8 * 2 ** 10;
const MOST_PINNED_RATIO = 32;
const SMALL_BODY_BYTES = LEAST_SLAB_BYTES / MOST_PINNED_RATIO;
// Larger bodies gain from a slab only in a long batch, above all where each slab brings a full collection nearer.
const LONG_BATCH = IS_UNDETACHABLE_COSTLY ? 100 : 16;
// Past this size, those collections cost a program of ordinary size more than costly slabs save.
const LEAST_LONE_BYTES = IS_UNDETACHABLE_COSTLY ? 513 : 8 * 2 ** 10;

export interface Slab {
  readonly bytes: Uint8Array;
  readonly memory: ArrayBufferLike;
  /** A smaller body would pin too much. */
  readonly leastBodyBytes: number;
  used: number;
}

let smallSlab: Slab | undefined;

/** Uninitialised memory for one body. */
export function allocate(bytes: number): Buffer {
  if (bytes <= MOST_ON_HEAP_BYTES) return Buffer.alloc(bytes);
  noteAllocated(bytes);
  return Buffer.allocUnsafeSlow(bytes);
}

export function copyOf(bytes: Uint8Array, start = 0, end: number = bytes.length): Buffer {
  const copy = allocate(end - start);
  copy.set(view(bytes, start, end));
  return copy;
}

/** The slabs of one fetch. Only the slab of small bodies is filled further by the next. */
export class Slabs {
  private isLong = false;
  private slab: Slab | undefined;

  /** Call with the most that the fetch can deliver. */
  expect(bodies: number, bytes: number): void {
    this.isLong = Math.min(bodies, bytes / SMALL_BODY_BYTES) >= LONG_BATCH;
  }

  /** A slab with room for a body of this size, unless that is better off alone. */
  slabFor(bytes: number): Slab | undefined {
    if (bytes <= MOST_ON_HEAP_BYTES && IS_UNDETACHABLE_COSTLY) return undefined;
    if (bytes <= SMALL_BODY_BYTES) {
      smallSlab = withRoom(smallSlab, bytes);
      return smallSlab;
    }
    if (bytes >= LEAST_LONE_BYTES || !this.isLong) return undefined;
    // Among mixed sizes, a new slab for each body that is too small for this one would cost more than it saves.
    if (bytes < (this.slab?.leastBodyBytes ?? 0)) return undefined;
    this.slab = withRoom(this.slab, bytes);
    return this.slab;
  }
}

function withRoom(slab: Slab | undefined, bodyBytes: number): Slab {
  if (slab !== undefined && slab.used + bodyBytes <= slab.bytes.length) return slab;
  const slabBytes = Math.max(LEAST_SLAB_BYTES, powerOfTwoUpTo(MOST_PINNED_RATIO * bodyBytes));
  const memory = undetachable(slabBytes);
  // No scavenge frees a costly slab.
  if (!IS_UNDETACHABLE_COSTLY) noteAllocated(slabBytes);
  const leastBodyBytes = slabBytes > LEAST_SLAB_BYTES ? slabBytes / MOST_PINNED_RATIO : 0;
  return { bytes: new Uint8Array(memory), memory, leastBodyBytes, used: 0 };
}

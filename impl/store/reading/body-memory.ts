/**
 * Memory for bodies that are handed to consumers. Small ones share an `ArrayBuffer`, since one each would cost more
 * than all the rest of a fetch. No consumer may then detach it, or the neighbours would be emptied.
 */
import { runInThisContext } from "node:vm";
import { markAsUntransferable } from "node:worker_threads";
import { BufferView, view } from "../../format/bytes.js";
import { USUAL_BLOCK_BYTES } from "../../format/records.js";

const SLAB_BYTES = USUAL_BLOCK_BYTES;

// Node 20 and 22 let a byte stream detach a buffer that is marked untransferable. V8 lets nothing detach the heap of
// an asm.js module. The module is text because bundlers drop the directive.
const useAsHeap: (memory: ArrayBufferLike) => void = runInThisContext(`(() => {
  function link(stdlib, foreign, heap) {
    "use asm";
    var bytes = new stdlib.Uint8Array(heap);
    function first() { return bytes[0] | 0; }
    return first;
  }
  return (heap) => void link(globalThis, null, heap);
})()`);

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
  slabUsed += (bytes + 7) & ~7;
  return part;
}

export function copyOf(bytes: Uint8Array, start = 0, end: number = bytes.length, isShared = false): Buffer {
  const copy = allocate(end - start, isShared);
  copy.set(view(bytes, start, end));
  return copy;
}

/** The size of a heap must be a power of two. */
function undetachable(leastBytes: number): ArrayBufferLike {
  const { buffer } = Buffer.allocUnsafeSlow(2 ** (32 - Math.clz32(leastBytes - 1)));
  markAsUntransferable(buffer);
  useAsHeap(buffer);
  return buffer;
}

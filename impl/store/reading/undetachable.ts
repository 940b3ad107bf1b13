import { runInThisContext } from "node:vm";
import { markAsUntransferable } from "node:worker_threads";
import { powerOfTwoUpTo } from "../../format/bytes.js";

// V8 lets nothing detach the heap of an asm.js module. The module is text because bundlers drop the directive.
const USE_AS_HEAP = `(() => {
  function link(stdlib, foreign, heap) {
    "use asm";
    var bytes = new stdlib.Uint8Array(heap);
    function first() { return bytes[0] | 0; }
    return first;
  }
  return (heap) => void link(globalThis, null, heap);
})()`;

/** Making a buffer an asm.js heap takes a few microseconds, and only a full GC frees it, so this is a fallback. */
export const IS_UNDETACHABLE_COSTLY: boolean = !isMarkObeyed();
const useAsHeap: ((memory: ArrayBufferLike) => void) | undefined = IS_UNDETACHABLE_COSTLY
  ? runInThisContext(USE_AS_HEAP)
  : undefined;

/** Uninitialised memory that no byte stream or worker can take away. Its size is a power of two, as a heap's must be. */
export function undetachable(leastBytes: number): ArrayBufferLike {
  const { buffer } = Buffer.allocUnsafeSlow(powerOfTwoUpTo(2 * leastBytes - 1));
  markAsUntransferable(buffer);
  useAsHeap?.(buffer);
  return buffer;
}

/** Until a release of Node 24, `transfer` and byte streams detach even a buffer that is marked untransferable. */
function isMarkObeyed(): boolean {
  const buffer: ArrayBuffer & { transfer?(): unknown } = new ArrayBuffer(1);
  markAsUntransferable(buffer);
  try {
    buffer.transfer?.();
    return false;
  } catch {
    return true;
  }
}

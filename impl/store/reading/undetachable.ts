import { runInThisContext } from "node:vm";
import { markAsUntransferable } from "node:worker_threads";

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

const MOST_STOCK_BYTES = 512 * 2 ** 10;

interface Stock {
  readonly unused: ArrayBufferLike[];
  /** How many to make next. It doubles, so that a slow consumer wastes few. */
  count: number;
}

/** By size. Making many buffers in a row is several times cheaper than making each between two waits for the disk. */
const stocks = new Map<number, WeakRef<Stock>>();

/** Uninitialised memory that no byte stream or worker can take away. Like a heap, it must be a power of two. */
export function undetachable(bytes: number): ArrayBufferLike {
  let stock = stocks.get(bytes)?.deref();
  if (stock === undefined) {
    stock = { unused: [], count: 1 };
    stocks.set(bytes, new WeakRef(stock));
  }
  if (stock.unused.length === 0) {
    while (stock.unused.length < stock.count) stock.unused.push(make(bytes));
    if (stock.count * bytes < MOST_STOCK_BYTES) stock.count *= 2;
  }
  return stock.unused.pop() as ArrayBufferLike;
}

function make(bytes: number): ArrayBufferLike {
  const { buffer } = Buffer.allocUnsafeSlow(bytes);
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

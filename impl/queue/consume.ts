import type { Delivery } from "../types.js";
import type { Present } from "./consumers.js";
import type { Want } from "./fetch.js";

const DONE = { done: true, value: undefined } as const;

/**
 * Not a generator, whose `return` would wait behind a pending `next`. It never prefetches, so abandoning it leaves no
 * message unacked.
 */
export function consumer(
  fetch: (want: Want, present: Present<IteratorResult<Delivery>>) => Promise<IteratorResult<Delivery>>,
  signals: readonly AbortSignal[],
): AsyncIterableIterator<Delivery> {
  const abandoned = new AbortController();
  const want = {
    max: 1,
    maxBytes: Infinity,
    waitMs: Infinity,
    signals: [abandoned.signal, ...signals],
    hasCallersSignal: signals.length > 0,
  };
  return {
    next: () => fetch(want, toResult),
    async return() {
      abandoned.abort();
      return DONE;
    },
    [Symbol.asyncIterator]() {
      return this;
    },
  };
}

function toResult(deliveries: readonly Delivery[]): IteratorResult<Delivery> {
  return deliveries.length === 0 ? DONE : { done: false, value: deliveries[0] as Delivery };
}

// A queue on any store of numbered rows: a publish adds a row, and an ack deletes it.
import type { TargetQueue } from "../../../drivers/target/contract.js";

export interface Table {
  /** Of the rows that were there at the open, in rising order. */
  readonly ids: number[];
  put(id: number, body: Buffer): unknown;
  get(id: number): Buffer | Promise<Buffer>;
  delete(id: number): unknown;
  close(): unknown;
}

export function queueOn(table: Table): TargetQueue {
  const ready = table.ids;
  let last = ready.at(-1) ?? 0;
  return {
    async publish(body) {
      const id = ++last;
      await table.put(id, body);
      // Puts that overlap may finish in any order.
      ready.splice(ready.findLastIndex((other) => other < id) + 1, 0, id);
    },
    async fetch() {
      const id = ready.shift();
      return id === undefined ? undefined : { body: await table.get(id), ack: () => table.delete(id) };
    },
    close: () => table.close(),
  };
}

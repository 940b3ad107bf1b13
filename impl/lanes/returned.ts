import type { Held } from "./held.js";

/** The `returned` lane: a binary heap that gives requeued messages back oldest first. */
export class Returned {
  /** In no order. */
  readonly all: Held[] = [];

  head(): Held | undefined {
    return this.all.length > 0 ? this.all[0] : undefined;
  }

  add(message: Held): void {
    const heap = this.all;
    let slot = heap.length;
    while (slot > 0) {
      const parent = (slot - 1) >> 1;
      if ((heap[parent] as Held).id < message.id) break;
      heap[slot] = heap[parent] as Held;
      slot = parent;
    }
    heap[slot] = message;
  }

  dropHead(): void {
    const heap = this.all;
    const last = heap.pop() as Held;
    if (heap.length === 0) return;
    let slot = 0;
    for (let child = 1; child < heap.length; child = 2 * slot + 1) {
      if (child + 1 < heap.length && (heap[child + 1] as Held).id < (heap[child] as Held).id) child++;
      if (last.id < (heap[child] as Held).id) break;
      heap[slot] = heap[child] as Held;
      slot = child;
    }
    heap[slot] = last;
  }
}

/** A binary heap that gives the item with the lowest key first. */
export class Heap<T> {
  private items: T[] = [];

  constructor(private readonly keyOf: (item: T) => number) {}

  get size(): number {
    return this.items.length;
  }

  head(): T | undefined {
    return this.items.length > 0 ? this.items[0] : undefined;
  }

  /** In no order. */
  [Symbol.iterator](): Iterator<T> {
    return this.items.values();
  }

  add(item: T): void {
    const { items, keyOf } = this;
    const key = keyOf(item);
    let slot = items.length;
    while (slot > 0) {
      const parent = (slot - 1) >> 1;
      if (keyOf(items[parent] as T) <= key) break;
      items[slot] = items[parent] as T;
      slot = parent;
    }
    items[slot] = item;
  }

  dropHead(): void {
    const last = this.items.pop() as T;
    if (this.items.length > 0) this.sink(0, last);
  }

  /** Takes out the items with keys up to `key`, in no order. */
  takeUpTo(key: number): T[] {
    const taken: T[] = [];
    while (this.size > 0 && this.keyOf(this.head() as T) <= key) {
      // When many are taken, one pass over the heap costs less than taking them one by one.
      if (taken.length > this.size / 32) return taken.concat(this.takeWhere((item) => this.keyOf(item) <= key));
      taken.push(this.head() as T);
      this.dropHead();
    }
    return taken;
  }

  takeWhere(isTaken: (item: T) => boolean): T[] {
    const taken = this.items.filter(isTaken);
    this.items = this.items.filter((item) => !isTaken(item));
    for (let slot = (this.size >> 1) - 1; slot >= 0; slot--) this.sink(slot, this.items[slot] as T);
    return taken;
  }

  private sink(from: number, item: T): void {
    const { items, keyOf } = this;
    const key = keyOf(item);
    let slot = from;
    for (let child = 2 * slot + 1; child < items.length; child = 2 * slot + 1) {
      if (child + 1 < items.length && keyOf(items[child + 1] as T) < keyOf(items[child] as T)) child++;
      if (key <= keyOf(items[child] as T)) break;
      items[slot] = items[child] as T;
      slot = child;
    }
    items[slot] = item;
  }
}

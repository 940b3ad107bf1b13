/** A set of ids, as sorted ranges that do not touch. */
export class IdRanges {
  /** Each range's first id, then one above its last. */
  private readonly bounds: Float64Array;

  /** `bounds` may hold ranges in any order, and they may overlap. */
  constructor(bounds: readonly number[] = []) {
    const starts = new Float64Array(bounds.length / 2).map((_, range) => bounds[2 * range] as number).sort();
    const ends = starts.map((_, range) => bounds[2 * range + 1] as number).sort();
    const merged: number[] = [];
    starts.forEach((start, range) => {
      addRange(merged, start, ends[range] as number);
    });
    this.bounds = Float64Array.from(merged);
  }

  get count(): number {
    return this.bounds.length / 2;
  }

  /** One above the highest id. */
  get endId(): number {
    return this.bounds.at(-1) ?? 0;
  }

  has(id: number): boolean {
    return this.boundsUpTo(id) % 2 === 1;
  }

  /** Visits the parts of a range that are not in the set. */
  eachOutside(firstId: number, endId: number, visit: (firstId: number, endId: number) => void): void {
    for (let id = firstId, bound = this.boundsUpTo(id); id < endId; bound++) {
      const next = Math.min(this.bounds[bound] ?? endId, endId);
      if (bound % 2 === 0) visit(id, next);
      id = next;
    }
  }

  countOutside(firstId: number, endId: number): number {
    let count = 0;
    this.eachOutside(firstId, endId, (from, to) => {
      count += to - from;
    });
    return count;
  }

  toBounds(): number[] {
    return Array.from(this.bounds);
  }

  private boundsUpTo(id: number): number {
    let low = 0;
    for (let high = this.bounds.length; low < high; ) {
      const middle = (low + high) >>> 1;
      if ((this.bounds[middle] as number) <= id) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}

/** Adds a range to a list of bounds, joining it to the last one if it continues that. */
export function addRange(bounds: number[], firstId: number, endId: number): void {
  if (firstId >= endId) return;
  const last = bounds.length - 1;
  if (last > 0 && firstId <= (bounds[last] as number) && firstId >= (bounds[last - 1] as number)) {
    bounds[last] = Math.max(bounds[last] as number, endId);
  } else bounds.push(firstId, endId);
}

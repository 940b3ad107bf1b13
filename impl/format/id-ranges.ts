import { bisect } from "./bisect.js";

export interface IdRange {
  readonly firstId: number;
  readonly endId: number;
}

/** A set of ids, as sorted ranges that do not touch. */
export class IdRanges {
  /** Each range's first id, then one above its last. */
  readonly bounds: Float64Array;
  #lastFound = 0;

  /** `bounds` may hold ranges in any order, and they may overlap. */
  constructor(bounds: ArrayLike<number> = []) {
    this.bounds = new Float64Array(isRising(bounds) ? bounds : merged(bounds));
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

  /** The bounds of the ids from `firstId` on. */
  boundsFrom(firstId: number): Float64Array {
    const passed = this.boundsUpTo(firstId);
    return this.bounds.slice(passed - (passed % 2)).fill(firstId, 0, passed % 2);
  }

  countOutside(firstId: number, endId: number): number {
    let count = 0;
    this.eachOutside(firstId, endId, (from, to) => {
      count += to - from;
    });
    return count;
  }

  private boundsUpTo(id: number): number {
    const [bounds, lastFound] = [this.bounds, this.#lastFound];
    // Most lookups come in id order, so try near the last result first.
    for (let near = lastFound; near <= lastFound + 2 && near < bounds.length; near++) {
      if (near > 0 && (bounds[near - 1] as number) > id) break;
      this.#lastFound = near;
      if ((bounds[near] as number) > id) return near;
    }
    this.#lastFound = bisect(0, bounds.length, (place) => (bounds[place] as number) <= id);
    return this.#lastFound;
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

function isRising(bounds: ArrayLike<number>): boolean {
  for (let at = 1; at < bounds.length; at++) if ((bounds[at] as number) <= (bounds[at - 1] as number)) return false;
  return true;
}

/** Sorts starts and ends separately: the union of the ranges does not depend on how they are paired. */
function merged(bounds: ArrayLike<number>): number[] {
  const starts = new Float64Array(bounds.length / 2);
  const ends = new Float64Array(starts.length);
  for (let range = 0; range < starts.length; range++) {
    starts[range] = bounds[2 * range] as number;
    ends[range] = bounds[2 * range + 1] as number;
  }
  starts.sort();
  ends.sort();
  const joined: number[] = [];
  for (let range = 0; range < starts.length; range++) addRange(joined, starts[range] as number, ends[range] as number);
  return joined;
}

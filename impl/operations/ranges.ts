import { addRange, IdRanges } from "../format/id-ranges.js";

export type Range = readonly [firstId: number, endId: number];

export function rangesOf(ids: IdRanges): Range[] {
  const bounds = ids.toBounds();
  return Array.from({ length: ids.count }, (_, range) => bounds.slice(2 * range, 2 * range + 2) as [number, number]);
}

export function union(sets: readonly IdRanges[]): IdRanges {
  return new IdRanges(sets.flatMap((ids) => ids.toBounds()));
}

export function without(ids: IdRanges, others: IdRanges): IdRanges {
  const bounds: number[] = [];
  for (const range of rangesOf(ids)) others.eachOutside(...range, (from, to) => addRange(bounds, from, to));
  return new IdRanges(bounds);
}

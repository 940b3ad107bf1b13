import { addRange, IdRanges } from "../../format/id-ranges.js";

type Range = readonly [firstId: number, endId: number];

export function rangesOf(ids: IdRanges): Range[] {
  const { bounds } = ids;
  return Array.from({ length: ids.count }, (_, range) => [
    bounds[2 * range] as number,
    bounds[2 * range + 1] as number,
  ]);
}

export function union(sets: readonly IdRanges[]): IdRanges {
  return new IdRanges(sets.flatMap((ids) => [...ids.bounds]));
}

export function without(ids: IdRanges, others: IdRanges): IdRanges {
  const bounds: number[] = [];
  for (const range of rangesOf(ids)) others.eachOutside(...range, (from, to) => addRange(bounds, from, to));
  return new IdRanges(bounds);
}

export function setOf(ids: readonly number[]): IdRanges {
  return new IdRanges(ids.flatMap((id) => [id, id + 1]));
}

export function allBut(ids: IdRanges): IdRanges {
  return without(new IdRanges([0, Infinity]), ids);
}

import { IdRanges } from "../../format/id-ranges.js";
import type { LostIds } from "../../types.js";
import { rangesOf, union, without } from "./ranges.js";
import type { Verified } from "./verify.js";

/** The ids in damaged bytes, less those that are gone, or intact in another file. */
export function lostIds({ segments, unlistedSegments, indexed }: Verified, gone: IdRanges): LostIds[] {
  const notLost = union([gone, ...[...segments, ...unlistedSegments].map(({ intact }) => intact)]);
  const harms = segments.flatMap((segment) => segment.harms).filter(({ firstId, endId }) => firstId < endId);
  const idsOf = (some: typeof harms): IdRanges => new IdRanges(some.flatMap(({ firstId, endId }) => [firstId, endId]));
  const named = union([idsOf(harms.filter(({ exact }) => exact)), indexed.ids]);
  const bounded = without(idsOf(harms), union([named, indexed.covered]));
  const list = (ids: IdRanges, exact: boolean): LostIds[] =>
    rangesOf(without(ids, notLost)).map(([first, endId]) => ({ first, last: endId - 1, exact }));
  return [...list(named, true), ...list(bounded, false)].sort((a, b) => a.first - b.first);
}

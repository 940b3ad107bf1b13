import { addRange, IdRanges } from "../format/id-ranges.js";
import type { IndexFile } from "../store/indexing/index-file.js";
import type { LostIds } from "../types.js";
import { rangesOf, union, without } from "./ranges.js";
import type { Segment } from "./segment.js";

/** The ranges of ids that the index files cover, and the ids of the persistent messages in those ranges. */
export interface Indexed {
  readonly covered: IdRanges;
  readonly ids: IdRanges;
  readonly damaged: IndexFile[];
}

/** `files` are in id order. */
export async function verifyIndexes(files: readonly IndexFile[]): Promise<Indexed> {
  const covered: number[] = [];
  const ids: number[] = [];
  const damaged: IndexFile[] = [];
  for (const file of files) {
    const { firstId } = file;
    while (file.messages > 0) {
      // Read as a single page, since a damaged journal may not give the page size.
      const runs = await file.readPage(Number.MAX_SAFE_INTEGER);
      if (runs === undefined) break;
      for (const run of runs) addRange(ids, run.id, run.endId);
      file.takePage(runs);
    }
    if (file.messages > 0) damaged.push(file);
    addRange(covered, firstId, file.firstId);
  }
  return { covered: new IdRanges(covered), ids: new IdRanges(ids), damaged };
}

/** The ids in damaged bytes, less those that are `spared`: gone, or intact in another file. */
export function lostIds(segments: readonly Segment[], indexed: Indexed, spared: IdRanges): LostIds[] {
  const harms = segments.flatMap((segment) => segment.harms).filter(({ firstId, endId }) => firstId < endId);
  const idsOf = (some: typeof harms): IdRanges => new IdRanges(some.flatMap(({ firstId, endId }) => [firstId, endId]));
  const named = union([idsOf(harms.filter(({ exact }) => exact)), indexed.ids]);
  const bounded = without(idsOf(harms), union([named, indexed.covered]));
  const list = (ids: IdRanges, exact: boolean): LostIds[] =>
    rangesOf(without(ids, spared)).map(([first, endId]) => ({ first, last: endId - 1, exact }));
  return [...list(named, true), ...list(bounded, false)].sort((a, b) => a.first - b.first);
}

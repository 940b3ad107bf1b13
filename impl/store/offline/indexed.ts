import { addRange, IdRanges } from "../../format/id-ranges.js";
import type { FileName } from "../../format/names.js";
import type { IndexFile } from "../indexing/index-file.js";

/** The ranges of ids that the index files cover, and the ids of the persistent messages in those ranges. */
export interface Indexed {
  readonly covered: IdRanges;
  readonly ids: IdRanges;
  readonly damaged: FileName[];
}

/** `files` are in id order. */
export async function verifyIndexes(files: readonly IndexFile[]): Promise<Indexed> {
  const covered: number[] = [];
  const ids: number[] = [];
  const damaged: FileName[] = [];
  for (const file of files) {
    const { firstId } = file;
    while (file.messages > 0) {
      // Read as a single page, since a damaged journal may not give the page size.
      const runs = await file.readPage(Number.MAX_SAFE_INTEGER);
      if (runs === undefined) break;
      for (const run of runs) addRange(ids, run.id, run.endId);
      file.takePage(runs);
    }
    if (file.messages > 0) damaged.push(file.name);
    addRange(covered, firstId, file.firstId);
  }
  return { covered: new IdRanges(covered), ids: new IdRanges(ids), damaged };
}

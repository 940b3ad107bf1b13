import type { FileRecord } from "../../format/change.js";
import type { JournalState } from "../../format/journal.js";
import { type FileName, parseName } from "../../format/names.js";
import type { Block } from "../blocks/block.js";
import { locateRuns } from "../blocks/locate.js";
import { IndexFile } from "../indexing/index-file.js";
import type { Taken } from "../journal/taken.js";
import type { Recovered } from "../store.js";

/** The index files in which every message is alive. The rest are unlisted. */
export function usableIndexes(
  { directory, journal }: Recovered<Taken>,
  state: JournalState,
  pageEntries: number,
  records: readonly FileRecord[],
  present: ReadonlySet<string>,
): IndexFile[] {
  return records.flatMap((record) => {
    const [name, firstId] = record;
    const isUsable = firstId >= state.dead.endId && state.pageEntries === pageEntries && present.has(name);
    if (!isUsable) journal.drop(parseName(name) as FileName);
    return isUsable ? IndexFile.listed(directory, record) : [];
  });
}

/** Puts every live message in delta: by its index file where there is one, and otherwise by scanning the log. */
export async function rebuildDelta(
  { catalog, segments, liveness, indexOutput, delta }: Recovered<Taken>,
  pageEntries: number,
  indexes: readonly IndexFile[],
): Promise<void> {
  const scan = (firstId: number, endId: number, after?: Block): Promise<void> =>
    locateRuns(segments.files, {
      firstId,
      endId,
      after,
      dead: liveness.deadAtOpen,
      pageEntries,
      async pause(): Promise<void> {
        await indexOutput.writing;
        indexOutput.nudge();
      },
      found(run): void {
        delta.append(run);
        if (endId !== Number.POSITIVE_INFINITY) return;
        catalog.begin(run.id);
        catalog.add(run);
      },
    });
  let coveredBelow = 0;
  for (const file of indexes) {
    if (coveredBelow < file.firstId) await scan(coveredBelow, file.firstId);
    catalog.adopt(file);
    delta.adopt(file);
    coveredBelow = file.endId;
  }
  await scan(coveredBelow, Number.POSITIVE_INFINITY, await indexes.at(-1)?.readLastBlock());
}

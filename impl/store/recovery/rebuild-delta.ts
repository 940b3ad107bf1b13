import type { FileRecord } from "../../format/change.js";
import { pageEnd } from "../../format/index-entry.js";
import type { JournalState } from "../../format/journal.js";
import { type FileName, parseName } from "../../format/names.js";
import type { Block } from "../blocks/block.js";
import { locateRuns } from "../blocks/locate.js";
import type { Run } from "../blocks/run.js";
import { IndexFile } from "../indexing/index-file.js";
import type { Recovered } from "../recovered.js";
import type { Parking } from "./park.js";

/** The index files in which no message is gone or parked by a mark. The others are dropped from the journal. */
export function usableIndexes(
  { directory, journal }: Recovered,
  state: JournalState,
  parkedBelow: number,
  pageEntries: number,
  records: readonly FileRecord[],
  present: ReadonlySet<string>,
): IndexFile[] {
  return records.flatMap((record) => {
    const [name, firstId] = record;
    const isUsable =
      firstId >= Math.max(state.gone.endId, parkedBelow) && state.pageEntries === pageEntries && present.has(name);
    if (!isUsable) journal.drop(parseName(name) as FileName);
    return isUsable ? IndexFile.listed(directory, record) : [];
  });
}

/** Parks each live message or puts it in delta: by its index file where there is one, and otherwise by scanning the log. */
export async function rebuildDelta(
  { catalog, segments, liveness, indexOutput, delta }: Recovered,
  pageEntries: number,
  indexes: readonly IndexFile[],
  parking: Parking,
): Promise<void> {
  const gone = liveness.goneAtOpen;
  const place = (run: Run): void => {
    const live = run.id < gone.endId ? run.without(gone) : [run];
    // One entry covers the run with its holes: an entry for each part would slow an open after many out-of-order acks.
    if (live.length > 1 && !parking.mayTakeFrom(run)) {
      delta.append(run.part((live[0] as Run).id, (live.at(-1) as Run).endId), gone);
    } else for (const part of live.flatMap((part) => parking.sift(part))) delta.append(part);
  };
  const pause = async (): Promise<void> => {
    await parking.takeFound();
    await indexOutput.writing;
    indexOutput.nudge();
  };
  const scan = (firstId: number, endId: number, found = place, after?: Block): Promise<void> =>
    locateRuns(segments.files, { firstId, endId, after, gone, pageEntries, pause, found });

  let coveredBelow = 0;
  for (const file of indexes) {
    if (coveredBelow < file.firstId) await scan(coveredBelow, file.firstId);
    catalog.adopt(file);
    coveredBelow = file.endId;
    if (file.delayedEntries === 0) {
      delta.adopt(file);
      continue;
    }
    const runs = await file.readRest();
    if (runs === undefined) await scan(file.firstId, file.endId);
    else for (const run of runs) place(run);
    await pause();
  }
  const placeAndIndex = (run: Run): void => {
    place(run);
    if (pageEnd(run.id, pageEntries) <= gone.endId) return;
    for (const part of run.without(gone)) {
      catalog.begin(part.id);
      catalog.add(part);
    }
  };
  await scan(coveredBelow, Number.POSITIVE_INFINITY, placeAndIndex, await indexes.at(-1)?.readLastBlock());
  await parking.takeFound();
}

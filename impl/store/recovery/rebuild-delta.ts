import type { Parts } from "../../queue/engine.js";
import type { Block } from "../../format/records.js";
import { IndexFile } from "../index/index-file.js";
import type { FileRecord, JournalState } from "../../format/journal.js";
import { locateRuns } from "../blocks/locate.js";
import { type FileName, parseName } from "../../format/names.js";

/** The newest unbroken stretch of index files in which every message is alive. The rest are unlisted. */
export function usableIndexes(
  { directory, journal, settings }: Parts,
  state: JournalState,
  records: readonly FileRecord[],
  present: ReadonlySet<string>,
): IndexFile[] {
  const isUnusable = ([name, firstId]: FileRecord): boolean =>
    firstId < state.dead.endId || state.pageEntries !== settings.pageEntries || !present.has(name);
  const unusable = records.findLastIndex(isUnusable) + 1;
  for (const [name] of records.slice(0, unusable)) journal.drop(parseName(name) as FileName);
  return records.slice(unusable).map((record) => IndexFile.listed(directory, record));
}

/** Puts every live message in delta: by its index file where there is one, and otherwise by scanning the log. */
export async function rebuildDelta(parts: Parts, indexes: readonly IndexFile[]): Promise<void> {
  const { catalog, log, ledger, indexOutput, settings } = parts;
  const { delta } = parts.lanes;
  const scan = (firstId: number, endId: number, extendsCatalog: boolean, after?: Block): Promise<void> =>
    locateRuns(log.segments, {
      firstId,
      endId,
      after,
      dead: ledger.recovered,
      pageEntries: settings.pageEntries,
      pause: async () => indexOutput.writing,
      found(run): void {
        delta.append(run);
        if (!extendsCatalog) return;
        catalog.begin(run.id);
        catalog.add(run);
      },
    });
  await scan(0, indexes[0]?.firstId ?? 0, false);
  for (const file of indexes) {
    catalog.adopt(file);
    delta.adopt(file);
  }
  const newest = indexes.at(-1);
  await scan(newest?.endId ?? 0, Number.POSITIVE_INFINITY, true, await newest?.readLastBlock());
}

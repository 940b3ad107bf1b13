import { ChunkPool } from "../../files/chunks.js";
import type { Directory } from "../../files/directory.js";
import { Spares } from "../../files/spares.js";
import { WriteBehind } from "../../files/write-behind.js";
import type { JournalState } from "../../format/journal.js";
import { KIND, kindOf } from "../../format/stamp.js";
import { locateRuns } from "../blocks/locate.js";
import type { Run } from "../blocks/run.js";
import { Shelf } from "../blocks/shelf.js";
import { Catalog } from "../indexing/catalog.js";
import { Delta } from "../indexing/delta.js";
import { Ids } from "../journal/ids.js";
import { Journal } from "../journal/journal.js";
import type { JournalFile } from "../journal/journal-file.js";
import { Liveness } from "../journal/liveness.js";
import { Marks } from "../journal/marks.js";
import type { Layout } from "../layout.js";
import { Reclaimer } from "../reclaiming/reclaimer.js";
import type { Recovered } from "../recovered.js";
import { Log } from "../writing/log.js";
import { Spill } from "../writing/spill.js";

/** Builds a store's parts from the journal's state. No data file is opened or added yet. */
export function assemble(
  directory: Directory,
  journalFile: JournalFile,
  state: JournalState,
  layout: Layout,
  pool: ChunkPool,
): Recovered {
  const { pageEntries } = layout;
  const ids = new Ids(state);
  const liveness = new Liveness(state.gone);
  const marks = new Marks(state, liveness);
  const journal = new Journal(directory, journalFile, state, ids, liveness, marks, pageEntries);
  const segments = new Shelf(layout.segmentBytes, true);
  const spill = new Spill(directory, pool, layout);
  // Index entries are tiny, so their chunks stay at the smallest size whatever the limit.
  const indexPool = new ChunkPool();
  // On a full disk, index entries stay in RAM and no error is reported, so that consumers can go on.
  const indexOutput = new WriteBehind((error) => error.code !== "FULL" && directory.failures.report(error));
  const catalog = new Catalog(directory, journal, indexPool.arena(), indexOutput, layout, liveness);
  const spares = new Spares(directory);
  const log = new Log(directory, journal, segments, spares, catalog, pool.arena(), layout, ids.next);
  const delta = new Delta(directory, indexPool.arena(), indexOutput, layout, async (firstId, endId) => {
    const runs: Run[] = [];
    const gone = liveness.goneAtOpen;
    const search = { firstId, endId, gone, pageEntries, found: (run: Run) => runs.push(...run.without(gone)) };
    await locateRuns([...segments.files, ...spill.shelf.files], search);
    const undelayed = runs.filter(({ stamp }) => kindOf(stamp) !== KIND.delayed).sort((a, b) => a.id - b.id);
    return liveness.hasAnyAhead ? undelayed.flatMap((run) => run.only((id) => !liveness.find(id))) : undelayed;
  });
  const reclaimer = new Reclaimer(directory, journal, spares, pool.arena(), pageEntries);
  return {
    directory,
    ids,
    liveness,
    marks,
    journal,
    segments,
    log,
    spill,
    indexPool,
    indexOutput,
    catalog,
    delta,
    reclaimer,
    spares,
  };
}

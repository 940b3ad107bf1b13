import { ChunkPool } from "../files/chunks.js";
import { HeldSet } from "../lanes/held-set.js";
import { Lanes } from "../lanes/lanes.js";
import { Pager } from "../lanes/pager.js";
import type { Run } from "../store/blocks/run.js";
import type { Settings } from "./settings.js";
import { Catalog } from "../store/index/catalog.js";
import { Delta } from "../store/index/delta.js";
import type { Directory } from "../files/directory.js";
import type { Health } from "../files/failures.js";
import { Journal } from "../store/journal/journal.js";
import { JournalFile } from "../store/journal/journal-file.js";
import type { JournalState } from "../format/journal.js";
import { Ledger } from "../store/journal/liveness.js";
import { locateRuns } from "../store/blocks/locate.js";
import { Log } from "../store/writing/log.js";
import type { FileName } from "../format/names.js";
import { Reader } from "../store/reading/reader.js";
import { Reclaimer } from "../store/reclaiming/reclaimer.js";
import { Spill } from "../store/writing/spill.js";
import { WriteBehind } from "../files/write-behind.js";
import { Upkeep } from "./upkeep.js";

/** The engine's parts, wired together, and the totals that span them. */
export class Parts {
  readonly pool = new ChunkPool();
  readonly held = new HeldSet();
  readonly upkeep: Upkeep = new Upkeep(this);
  readonly health: Health;
  readonly ledger: Ledger;
  readonly journal: Journal;
  readonly indexOutput: WriteBehind;
  readonly catalog: Catalog;
  readonly log: Log;
  readonly spill: Spill;
  readonly lanes: Lanes;
  readonly reader: Reader;
  readonly pager: Pager;
  readonly reclaimer: Reclaimer;

  constructor(
    readonly settings: Settings,
    readonly directory: Directory,
    state: JournalState,
    journals: FileName[],
  ) {
    const { pool, held } = this;
    const dirty = (): void => this.upkeep.schedule();
    // Index entries are tiny, so their chunks stay at the smallest size whatever the limit.
    const indexPool = new ChunkPool();
    this.health = directory.health;
    this.ledger = new Ledger(state, held);
    const journalFile = new JournalFile(directory, settings.segmentBytes, journals);
    this.journal = new Journal(journalFile, state, this.ledger, settings.pageEntries, this.health);
    this.indexOutput = new WriteBehind({
      dirty,
      // An index that finds no room waits in RAM: consumers of a full disk must not be failed for it.
      stall: (error) => error.code !== "FULL" && this.health.report(error),
    });
    this.catalog = new Catalog(directory, this.journal, indexPool.arena(), this.indexOutput, settings, this.ledger);
    this.log = new Log(directory, this.journal, this.catalog, pool.arena(), settings, () => this.upkeep.reclaimAll());
    this.spill = new Spill(directory, pool, settings, dirty);
    const delta = new Delta(directory, indexPool.arena(), this.indexOutput, settings, (...ids) =>
      this.relocate(...ids),
    );
    this.lanes = new Lanes(delta, settings.pageEntries);
    this.reader = new Reader(this.lanes.q3, delta);
    this.pager = new Pager(settings.memoryLimit, settings, this.lanes, held, this.spill, {
      files: () => directory.files.size,
      gaps: () => this.ledger.recovered.count,
      readAheadBytes: () => this.reader.bytes,
      dropReadAhead: () => this.reader.dropAll(),
    });
    this.reclaimer = new Reclaimer(directory, this.journal, pool.arena(), settings);
    this.setMemoryLimit(settings.memoryLimit);
  }

  get ready(): number {
    return this.lanes.messages + this.held.returned.all.length;
  }

  get pendingBytes(): number {
    return this.directory.pendingBytes + this.openBlockBytes;
  }

  get diskBytes(): number {
    return this.directory.diskBytes + this.journal.file.diskBytes + this.openBlockBytes;
  }

  setMemoryLimit(bytes: number): void {
    const { pager, reader } = this;
    pager.limit = bytes;
    this.pool.fit(bytes);
    reader.ahead.budgetBytes = pager.readAheadBudget;
    if (reader.bytes > reader.ahead.budgetBytes) reader.dropAll();
    pager.enforce();
  }

  /** Lets go of the memory that `memoryBytes` does not count. */
  trimMemory(): void {
    this.held.endLoans();
    this.pool.trim();
  }

  private get openBlockBytes(): number {
    return this.log.writer.openBytes + this.spill.openBytes;
  }

  private async relocate(firstId: number, endId: number): Promise<Run[]> {
    const runs: Run[] = [];
    await locateRuns([...this.log.segments, ...this.spill.files], {
      firstId,
      endId,
      dead: this.ledger.recovered,
      pageEntries: this.settings.pageEntries,
      found: (run) => runs.push(run),
    });
    return runs.sort((a, b) => a.id - b.id);
  }
}

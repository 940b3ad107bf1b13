import { isShortage } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import { pageEnd, type Run } from "../blocks/run.js";
import type { Settings } from "../../queue/settings.js";
import type { Directory } from "../../files/directory.js";
import { ENTRY_BYTES, IndexFile, indexFileBytes } from "./index-file.js";
import type { Journal } from "../journal/journal.js";
import type { Ledger } from "../journal/liveness.js";
import type { WriteBehind } from "../../files/write-behind.js";

// What no index file covers yet, an open must scan.
const MOST_COVERED_BYTES = 6 * 2 ** 20;

/**
 * The durable index of the log, which lets an open take a backlog of any length as delta without reading it.
 * Its files cover one unbroken stretch of whole pages that no consumer has reached; an open scans the rest.
 */
export class Catalog {
  private readonly listed: { readonly file: IndexFile; readonly firstId: number }[] = [];
  private readonly unlisted: IndexFile[] = [];
  private readonly finished: IndexFile[] = [];
  private current: IndexFile | undefined;
  private coveredBytes = 0;
  private pageEndId = 0;

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly arena: Arena,
    private readonly output: WriteBehind,
    private readonly settings: Settings,
    private readonly ledger: Ledger,
  ) {}

  adopt(file: IndexFile): void {
    this.listed.push({ file, firstId: file.firstId });
  }

  /** Comes before the `add` of a run that starts at `id`. */
  begin(id: number): void {
    if (id < this.pageEndId) return;
    const { pageEntries, segmentBytes } = this.settings;
    this.pageEndId = pageEnd(id, pageEntries);
    this.dropReached();
    const { current } = this;
    if (current !== undefined) {
      if (
        this.coveredBytes < Math.min(segmentBytes, MOST_COVERED_BYTES) &&
        current.bytes < indexFileBytes(segmentBytes)
      )
        return;
      this.finished.push(current);
    }
    this.current = new IndexFile(this.directory, this.directory.newName("index"));
    this.current.firstId = id;
    this.coveredBytes = 0;
  }

  add(run: Run): void {
    if (this.current === undefined) return;
    this.current.add(run, this.arena, this.settings.pageEntries);
    this.coveredBytes += run.block?.length ?? 0;
    this.output.staged(this.current, ENTRY_BYTES);
    this.output.nudge();
  }

  /** Gives up every file that consumers have reached, all at once, so that those left have no gap between them. */
  dropReached(): void {
    const { reachedId } = this.ledger;
    while ((this.listed[0]?.firstId ?? reachedId) < reachedId) {
      const file = this.listed.shift()?.file as IndexFile;
      this.journal.drop(file.name);
      this.unlisted.push(file);
    }
    while ((this.finished[0]?.firstId ?? reachedId) < reachedId) this.finished.shift()?.release();
    if (this.current === undefined || this.current.firstId >= reachedId) return;
    this.current.release();
    this.current = undefined;
  }

  /** Commits the journal, and then deletes the files that it has stopped listing. */
  async commit(): Promise<void> {
    const count = this.unlisted.length;
    await this.journal.commit();
    for (const file of this.unlisted.splice(0, count)) file.release();
  }

  /** Lists the finished files whose messages are all durable. Without room for them, an open just scans more. */
  async listFinished(confirmedBelow: number): Promise<void> {
    const unready = this.finished.findIndex((file) => file.endId > confirmedBelow || file.pendingBytes > 0);
    const ready = this.finished.slice(0, unready === -1 ? undefined : unready);
    if (ready.length === 0) return;
    try {
      for (const file of ready) if (!file.discarded) await file.use((handle) => handle.sync());
      await this.directory.sync();
    } catch (error) {
      if (isShortage(error)) return;
      throw this.directory.health.failedToPersist(error);
    }
    for (const file of ready.filter((file) => !file.discarded)) {
      this.finished.shift();
      this.adopt(file);
      this.journal.put(file.record());
    }
  }
}

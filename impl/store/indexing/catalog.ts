import { isShortage } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import type { Directory } from "../../files/directory.js";
import type { WriteBehind } from "../../files/write-behind.js";
import { ENTRY_BYTES, pageEnd } from "../../format/index-entry.js";
import type { Run } from "../blocks/run.js";
import type { Journal } from "../journal/journal.js";
import type { Liveness } from "../journal/liveness.js";
import type { Layout } from "../layout.js";
import { IndexFile, indexFileBytes } from "./index-file.js";

// The most log bytes for one index file. An open must scan the part of the log whose index file is unfinished.
const MOST_COVERED_BYTES = 6 * 2 ** 20;
// No index file is started while consumers are this many files or fewer behind: they would reach it too soon.
const CHASED_FILES = 4;
// Entries are staged in batches, or every flush would write to an index file that is useless until it is finished.
const MOST_WAITING_RUNS = 32;

/**
 * The durable index of the log, which lets an open use a backlog of any length as delta without reading it. Each file
 * covers a range of ids that no consumer has reached; an open scans the log for the rest.
 */
export class Catalog {
  private readonly listed: { readonly file: IndexFile; readonly firstId: number }[] = [];
  private readonly finished: IndexFile[] = [];
  private current: IndexFile | undefined;
  private waiting: Run[] = [];
  private coveredBytes = 0;
  private pageEndId = 0;
  /** The bytes per message of the last run that was added. */
  private messageBytes = 0;
  private reachedAtLastPage = Number.POSITIVE_INFINITY;

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly arena: Arena,
    private readonly output: WriteBehind,
    private readonly layout: Layout,
    private readonly liveness: Liveness,
  ) {}

  get hasFinished(): boolean {
    return this.finished.length > 0;
  }

  adopt(file: IndexFile): void {
    this.listed.push({ file, firstId: file.firstId });
  }

  /** Call before the `add` of a run that starts at `id`. At a page boundary, it may finish a file and start another. */
  begin(id: number): void {
    if (id < this.pageEndId) return;
    const { pageEntries, segmentBytes } = this.layout;
    this.pageEndId = pageEnd(id, pageEntries);
    this.dropReached();
    this.catchUp();
    const { current } = this;
    const { reachedId } = this.liveness;
    const mostBytes = Math.min(segmentBytes, MOST_COVERED_BYTES);
    const isChased =
      reachedId > this.reachedAtLastPage && (id - reachedId) * this.messageBytes < CHASED_FILES * mostBytes;
    this.reachedAtLastPage = reachedId;
    if (current !== undefined) {
      if (this.coveredBytes < mostBytes && current.bytes < indexFileBytes(segmentBytes)) return;
      this.finished.push(current);
    }
    this.current = isChased ? undefined : IndexFile.create(this.directory, "index", current?.endId ?? id);
    this.coveredBytes = 0;
  }

  add(run: Run): void {
    const bytes = run.block?.length ?? 0;
    this.messageBytes = bytes / run.count;
    if (this.current === undefined) return;
    this.coveredBytes += bytes;
    if (this.waiting.push(run) === MOST_WAITING_RUNS) this.catchUp();
  }

  /**
   * Drops every file that consumers have reached. Deleting before the commit is safe: an open can do without the file.
   */
  dropReached(): void {
    const { reachedId } = this.liveness;
    while ((this.listed[0]?.firstId ?? reachedId) < reachedId) {
      const file = this.listed.shift()?.file as IndexFile;
      this.journal.drop(file.name);
      file.release();
    }
    while ((this.finished[0]?.firstId ?? reachedId) < reachedId) this.finished.shift()?.release();
    if (this.current !== undefined && this.current.firstId < reachedId) this.dropCurrent();
  }

  /**
   * Drops every file with a message from `id` on. Those messages are unconfirmed, so the journal lists no such file.
   */
  dropFrom(id: number): void {
    this.catchUp();
    while ((this.finished.at(-1)?.endId ?? id) > id) this.finished.pop()?.release();
    if (this.current !== undefined && this.current.endId > id) this.dropCurrent();
  }

  /**
   * Lists in the journal the finished files whose messages are all durable. On a full disk, an open just scans more.
   */
  async listFinished(confirmedBelow: number): Promise<void> {
    const unready = this.finished.findIndex((file) => file.endId > confirmedBelow || file.pendingBytes > 0);
    const ready = this.finished.slice(0, unready === -1 ? undefined : unready);
    if (ready.length === 0) return;
    try {
      for (const file of ready) if (!file.discarded) await file.use((handle) => handle.sync());
      await this.directory.sync();
    } catch (error) {
      if (isShortage(error)) return;
      throw this.directory.failures.failedToPersist(error);
    }
    for (const file of ready.filter((file) => !file.discarded)) {
      this.finished.shift();
      this.adopt(file);
      this.journal.put(file.record());
    }
  }

  private catchUp(): void {
    const { current, waiting } = this;
    if (current === undefined || waiting.length === 0) return;
    this.waiting = [];
    for (const run of waiting) current.add(run, this.arena, this.layout.pageEntries);
    this.output.staged(current, waiting.length * ENTRY_BYTES);
  }

  private dropCurrent(): void {
    this.waiting = [];
    this.current?.release();
    this.current = undefined;
  }
}

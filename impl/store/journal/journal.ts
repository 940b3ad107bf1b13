import { asQueueError, ignore, QueueError } from "../../errors.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord } from "../../format/change.js";
import type { IdRange } from "../../format/id-ranges.js";
import { FORMAT_VERSION, type JournalState } from "../../format/journal.js";
import { type FileName, formatName, parseName } from "../../format/names.js";
import type { Ids } from "./ids.js";
import type { JournalFile } from "./journal-file.js";
import type { Liveness } from "./liveness.js";
import type { Marks } from "./marks.js";

/**
 * The durable list of the queue's files and gone (removed) messages. A commit writes all earlier changes atomically.
 */
export class Journal {
  private readonly files: Map<string, FileRecord>;
  private lastLog: number;
  private closed = 0;
  private puts: FileRecord[] = [];
  private drops: string[] = [];
  /** After an open or a failed write, the file's end cannot be trusted, so nothing may be appended to it. */
  private needsCheckpoint = true;
  private isWriting = false;
  private itemsAtCheckpoint = 0;
  private writing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(
    private readonly directory: Directory,
    private readonly file: JournalFile,
    state: JournalState,
    private readonly ids: Ids,
    private readonly liveness: Liveness,
    private readonly marks: Marks,
    private readonly pageEntries: number,
  ) {
    this.files = new Map(state.files);
    this.lastLog = state.lastLog;
  }

  get diskBytes(): number {
    return this.file.diskBytes;
  }

  get isWide(): boolean {
    return this.file.isWide;
  }

  /** What `setWide` would add to `diskBytes`. */
  get wideningBytes(): number {
    return Math.max(0, 2 * this.file.leastBytesIf(true) - this.diskBytes);
  }

  /**
   * Whether a full disk keeps the journal from growing. Its room is then kept for acks, and no new log may be listed.
   */
  get isCramped(): boolean {
    return this.file.isCramped;
  }

  get hasNewListing(): boolean {
    return this.puts.length + this.drops.length > 0;
  }

  /** The newly gone ids, if they are one range and no other change to a message is waiting to become durable. */
  get soleChange(): IdRange | undefined {
    return this.isWriting || this.needsCheckpoint || this.marks.hasChanged ? undefined : this.liveness.loneNewlyGone;
  }

  lists(name: FileName): boolean {
    return this.files.has(formatName(name));
  }

  /** Whether an open would look for messages in this file past the length in its record. */
  isOpenEnded(name: FileName): boolean {
    return name.number === this.lastLog;
  }

  put(record: FileRecord): void {
    this.files.set(record[0], record);
    this.puts.push(record);
  }

  /** For a file whose later messages have moved: an open must not look past its new length and find them again. */
  putShortened(name: FileName, record: FileRecord): void {
    if (this.isOpenEnded(name)) this.lastLog = this.directory.newName("log").number;
    this.put(record);
  }

  async listNewLog(name: FileName, firstId: number): Promise<void> {
    if (this.isCramped) await this.checkpoint();
    if (this.isCramped) {
      throw new QueueError("FULL", "The disk has no room for a longer journal. Ack messages or free some space.");
    }
    this.lastLog = name.number;
    this.put([formatName(name), firstId, firstId, 0]);
    await this.commit();
  }

  drop(name: FileName): void {
    const text = formatName(name);
    if (this.files.delete(text)) this.drops.push(text);
  }

  /** Resolves when every change so far to the files, ids, liveness and marks is durable. Callers share a write. */
  commit(): Promise<void> {
    this.next ??= this.writing.then(() => {
      this.next = undefined;
      const written = this.write();
      this.writing = written.catch(ignore);
      return written;
    });
    return this.next;
  }

  /** Grows the journal to hold the acks of a backlog, or shrinks it again. */
  async setWide(isWide: boolean): Promise<void> {
    const before = this.file.leastBytes;
    this.file.isWide = isWide;
    if (this.file.leastBytes !== before) await this.checkpoint();
  }

  /** `isTidy` says that the journal lists every file of messages that is on disk. */
  commitClosing(isTidy: boolean): Promise<void> {
    this.closed = Number(isTidy);
    this.ids.release();
    return this.checkpoint();
  }

  /** The next commit opens the file again. */
  async closeHandle(): Promise<void> {
    await this.next?.catch(ignore);
    this.writing = this.writing.then(() => this.file.closeHandle());
    await this.writing;
  }

  private get items(): number {
    return this.files.size + this.liveness.mostRanges + this.marks.atOpen.size;
  }

  /** Commits by rewriting the whole state. Damage to a checkpoint cannot be mistaken for a torn write. */
  private checkpoint(): Promise<void> {
    this.needsCheckpoint = true;
    return this.commit();
  }

  private async write(): Promise<void> {
    const { file, ids, liveness, marks } = this;
    const { failures } = this.directory;
    failures.requireNoFatal();
    const hasShrunk = this.items < this.itemsAtCheckpoint / 2 || marks.needlessBytes > file.sizeBytes / 8;
    const whole = this.needsCheckpoint || (hasShrunk && file.sizeBytes > file.leastBytes);
    if (!whole && !ids.hasChanged && !liveness.hasChanged && !marks.hasChanged && !this.hasNewListing) return;
    this.needsCheckpoint = false;
    this.isWriting = true;
    try {
      if (whole || !(await this.writeChange()))
        await this.writeCheckpoint(false).catch((error) => this.retryLean(error));
      marks.noteDurable();
    } catch (error) {
      this.needsCheckpoint = true;
      throw failures.failedToPersist(error);
    } finally {
      this.isWriting = false;
    }
  }

  /** On a full disk, retries the checkpoint without index files and attempt counts. No message is lost with either. */
  private retryLean(cause: unknown): Promise<void> {
    const indexes = [...this.files.keys()].filter((name) => parseName(name)?.kind === "index");
    if (asQueueError(cause).code !== "FULL") throw cause;
    for (const name of indexes) this.files.delete(name);
    return this.writeCheckpoint(true);
  }

  private writeChange(): Promise<boolean> {
    const { puts: put, drops: drop, ids } = this;
    const files = this.hasNewListing && { put, drop, lastLog: this.lastLog };
    this.puts = [];
    this.drops = [];
    return this.file.append({
      ...files,
      ...(ids.hasChanged && ids.takeCounters()),
      ...this.marks.takeChange(),
      gone: this.liveness.takeNewlyGone(),
    });
  }

  private async writeCheckpoint(isLean: boolean): Promise<void> {
    const { lastLog, pageEntries, closed } = this;
    this.puts = [];
    this.drops = [];
    this.itemsAtCheckpoint = this.items;
    await this.file.checkpoint({
      format: FORMAT_VERSION,
      queue: this.directory.queue,
      lastLog,
      pageEntries,
      closed,
      ...this.ids.takeCounters(),
      put: [...this.files.values()],
      ...this.marks.takeAll(isLean),
      gone: this.liveness.takeAllGone(),
    });
    // A busy queue checks its journal's length before each confirm, which is cheaper with an open handle.
    if (this.isWide && !closed) await this.file.openHandle().catch(ignore);
  }
}

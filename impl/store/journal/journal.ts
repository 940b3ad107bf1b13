import { asQueueError, ignore, QueueError } from "../../errors.js";
import type { Health } from "../../files/failures.js";
import type { JournalFile } from "./journal-file.js";
import type { Counters, FileRecord, JournalState } from "../../format/journal.js";
import type { Ledger } from "./liveness.js";
import { type FileName, formatName, parseName } from "../../format/names.js";

/** The durable list of the queue's files and dead messages. All that is noted before a commit lands as one. */
export class Journal {
  private readonly files: Map<string, FileRecord>;
  private lastLog: number;
  private puts: FileRecord[] = [];
  private drops: string[] = [];
  /** After opening or a failed write, the file's end is not to be trusted. */
  private needsCheckpoint = true;
  private itemsAtCheckpoint = 0;
  private writing: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;

  constructor(
    readonly file: JournalFile,
    state: JournalState,
    private readonly ledger: Ledger,
    private readonly pageEntries: number,
    private readonly health: Health,
  ) {
    this.files = state.files;
    this.lastLog = state.lastLog;
  }

  lists(name: FileName): boolean {
    return this.files.has(formatName(name));
  }

  put(record: FileRecord): void {
    this.files.set(record[0], record);
    this.puts.push(record);
  }

  /** Refuses before the journal is full, since the rest of its room is for acks. */
  async listNewLog(name: FileName, firstId: number): Promise<void> {
    if (this.file.isCramped) await this.checkpoint();
    if (this.file.isCramped) {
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

  /** Resolves when all that has been noted here and in the ledger is durable. Callers share a write. */
  commit(): Promise<void> {
    this.next ??= this.writing.then(() => {
      this.next = undefined;
      const written = this.write();
      this.writing = written.catch(ignore);
      return written;
    });
    return this.next;
  }

  /** Commits as a checkpoint, whose damage cannot pass for a torn write. */
  checkpoint(): Promise<void> {
    this.needsCheckpoint = true;
    return this.commit();
  }

  async close(): Promise<void> {
    await this.next?.catch(ignore);
    await this.writing;
    await this.file.close();
  }

  private get items(): number {
    return this.files.size + this.ledger.mostRanges;
  }

  private async write(): Promise<void> {
    const { file, ledger, health } = this;
    if (health.fatal !== undefined) throw health.fatal;
    const hasShrunk = file.sizeBytes > file.leastBytes && this.items < this.itemsAtCheckpoint / 2;
    const whole = this.needsCheckpoint || hasShrunk;
    if (!whole && !ledger.changed && this.puts.length === 0 && this.drops.length === 0) return;
    this.needsCheckpoint = false;
    try {
      if (whole || !(await this.writeChange())) await this.writeCheckpoint().catch((error) => this.retryLean(error));
    } catch (error) {
      this.needsCheckpoint = true;
      throw health.failedToPersist(error);
    }
  }

  /** Index files only save an open some time, so a full disk does without them. */
  private retryLean(cause: unknown): Promise<void> {
    const indexes = [...this.files.keys()].filter((name) => parseName(name)?.kind === "index");
    if (asQueueError(cause).code !== "FULL" || indexes.length === 0) throw cause;
    for (const name of indexes) this.files.delete(name);
    return this.writeCheckpoint();
  }

  private writeChange(): Promise<boolean> {
    const { puts: put, drops: drop } = this;
    const files = put.length + drop.length > 0 ? { put, drop, lastLog: this.lastLog } : {};
    this.puts = [];
    this.drops = [];
    return this.file.append({ ...files, ...this.ledger.takeChange() });
  }

  private writeCheckpoint(): Promise<void> {
    const counters: Partial<Counters> = { lastLog: this.lastLog, pageEntries: this.pageEntries };
    this.puts = [];
    this.drops = [];
    this.itemsAtCheckpoint = this.items;
    return this.file.checkpoint({ ...counters, put: [...this.files.values()], ...this.ledger.takeWhole() });
  }
}

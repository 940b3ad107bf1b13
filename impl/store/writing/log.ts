import { asQueueError, ignore, type QueueError } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import { Run } from "../blocks/run.js";
import type { Settings } from "../../queue/settings.js";
import { BlockFile } from "../blocks/block-file.js";
import { BlockWriter } from "../blocks/block-writer.js";
import type { Catalog } from "../index/catalog.js";
import type { Directory } from "../../files/directory.js";
import type { Journal } from "../journal/journal.js";

// Overwriting needs no sync of the file's length, so small writes lay zeros ahead of themselves.
const LEAST_PADDING_BYTES = 256 * 2 ** 10;
const PADDED_WRITES = 12;
const MOST_PADDED_WRITE_BYTES = 96 * 2 ** 10;
const LEFT_WHEN_DEAD_BYTES = 2 * 2 ** 20;

/** The persistent messages, in id order, and the group commit that confirms them. */
export class Log {
  /** Oldest first. */
  readonly segments: BlockFile[] = [];
  readonly writer: BlockWriter;
  /** Every message below this id is durable. */
  confirmedBelow = 0;
  /** Why the last write failed. Its bytes stay pending, so that a retry keeps the log a prefix. */
  stalled: QueueError | undefined;
  /** The last group that was asked for, until it is over. */
  inFlight: Promise<void> | undefined;
  private gathering: Promise<void> | undefined;
  private unwritten: BlockFile[] = [];
  /** The newest file that the journal lists: the only one that may be longer than the journal says. */
  private open: BlockFile | undefined;
  private resumed: BlockFile | undefined;

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    catalog: Catalog,
    arena: Arena,
    private readonly settings: Settings,
    private readonly reclaim: () => Promise<void>,
  ) {
    this.writer = new BlockWriter({
      arena,
      fileBytes: settings.segmentBytes,
      pageEntries: settings.pageEntries,
      newFile: () => {
        const file = new BlockFile(directory, directory.newName("log"));
        this.segments.push(file);
        this.unwritten.push(file);
        return file;
      },
      began: (id) => catalog.begin(id),
      sealed: (block, { firstId, count, headSize }) =>
        catalog.add(new Run(firstId, count, headSize, true, true, block)),
    });
  }

  /** Goes on appending to a recovered file. */
  resume(file: BlockFile): void {
    this.writer.continueIn(file);
    this.open = file;
    this.unwritten.push(file);
    this.resumed = file;
  }

  /** Call when the lanes are empty. One more would keep a dead file on disk, which a full disk could not afford. */
  leaveFileIfDead(): void {
    const { file } = this.writer;
    if (file === undefined || file.heldBytes > 0) return;
    // The queue may have been reopened because this very file filled the disk.
    if (file.bytes >= LEFT_WHEN_DEAD_BYTES || file === this.resumed) this.writer.leaveFile();
  }

  /** Resolves when everything appended so far is durable. All who ask before a write starts share it. */
  confirm(): Promise<void> {
    if (this.gathering === undefined) {
      const previous = this.inFlight;
      const group = new Promise<void>((resolve, reject) => {
        const start = (): void => this.directory.disk.defer(() => this.commit(group).then(resolve, reject));
        // A failed write rejects every unconfirmed publish, not only those that it carried.
        if (previous === undefined) start();
        else previous.then(start, (error) => reject(this.abandon(group, error)));
      });
      group.catch(ignore);
      this.gathering = group;
      this.inFlight = group;
    }
    return this.gathering;
  }

  /** Tells the journal how long the newest file is, which makes all of it proven. */
  async finishOpenFile(): Promise<void> {
    const { open } = this;
    if (open === undefined || open.discarded) return;
    if (open.sizeBytes > open.bytes) await open.cutPadding();
    if (!open.discarded) this.journal.put(open.record());
  }

  private abandon(group: Promise<void>, error: unknown): unknown {
    if (this.gathering === group) this.gathering = undefined;
    if (this.inFlight === group) this.inFlight = undefined;
    return error;
  }

  private async commit(group: Promise<void>): Promise<void> {
    this.gathering = undefined;
    const { removals } = this.directory;
    try {
      await this.writeUnwritten().catch((error) => this.retryWithRoom(error, removals));
      this.stalled = undefined;
    } catch (error) {
      this.stalled = this.directory.health.failedToPersist(error);
      throw this.stalled;
    } finally {
      if (this.inFlight === group) this.inFlight = undefined;
    }
  }

  private async writeUnwritten(): Promise<void> {
    for (let files = this.unwritten.length; files > 0; files--) {
      const file = this.unwritten[0] as BlockFile;
      if (!file.discarded) {
        if (file !== this.open) await this.announce(file);
        await this.write(file);
      }
      if (file.discarded || (file.writer === undefined && file.pendingBytes === 0)) this.unwritten.shift();
    }
    const { fatal } = this.directory.health;
    if (fatal !== undefined) throw fatal;
  }

  /** A publish must not fail for want of space that acks have already earned back. */
  private async retryWithRoom(cause: unknown, removals: number): Promise<void> {
    if (asQueueError(cause).code !== "FULL") throw cause;
    await this.reclaim();
    if (this.directory.removals === removals) throw cause;
    await this.writeUnwritten();
  }

  /** A file is listed before it holds anything, so that its loss cannot go unnoticed. */
  private async announce(file: BlockFile): Promise<void> {
    await file.use(() => this.directory.sync());
    await this.finishOpenFile();
    await this.journal.listNewLog(file.name, file.firstId);
    this.open = file;
  }

  private async write(file: BlockFile): Promise<void> {
    const { fatal } = this.directory.health;
    if (fatal !== undefined) throw fatal;
    file.writer?.seal();
    if (file.pendingBytes === 0) return;
    const { endId } = file;
    file.proveWritten();
    const padding = this.padding(file);
    try {
      await file.writePending(padding);
    } catch (error) {
      // Some file systems take no part of a write that does not fit, so it may have been the padding that did not.
      if (padding === 0 || asQueueError(error).code !== "FULL") throw error;
      await file.writePending();
    }
    this.confirmedBelow = endId;
  }

  private padding(file: BlockFile): number {
    const { segmentBytes, diskLimit } = this.settings;
    const grows = file.bytes === file.sizeBytes;
    if (!grows || file.writer === undefined || this.stalled || file.pendingBytes > MOST_PADDED_WRITE_BYTES) return 0;
    const free = diskLimit - this.directory.diskBytes - this.journal.file.diskBytes;
    const room = Math.min(segmentBytes - file.bytes, Math.max(free, 0) / 2);
    return Math.floor(
      Math.min(Math.max(LEAST_PADDING_BYTES, PADDED_WRITES * file.pendingBytes), segmentBytes / 8, room),
    );
  }
}

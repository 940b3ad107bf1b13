import { asQueueError, ignore, type QueueError } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import type { Directory } from "../../files/directory.js";
import type { Spares } from "../../files/spares.js";
import type { IdRange } from "../../format/id-ranges.js";
import { BlockFile } from "../blocks/block-file.js";
import { BlockWriter } from "../blocks/block-writer.js";
import { Run } from "../blocks/run.js";
import type { Shelf } from "../blocks/shelf.js";
import type { Catalog } from "../indexing/catalog.js";
import type { Journal } from "../journal/journal.js";
import { type Layout, SMALL_QUEUE_BYTES } from "../layout.js";
import { CarriedAcks } from "./carried-acks.js";
import { GroupCommit } from "./group-commit.js";
import { PADDED_SHARE, Padding } from "./padding.js";

const WRITE_AHEAD_STRIDE_BYTES = 512 * 2 ** 10;
const LEFT_WHEN_EMPTIED_BYTES = 2 * 2 ** 20;

/** The bytes of a file from an offset on. */
export interface FilePart {
  readonly file: BlockFile;
  readonly from: number;
}

/** The persistent messages, in id order. */
export class Log {
  readonly writer: BlockWriter;
  readonly acks: CarriedAcks;
  /** Why the last write failed. Its bytes stay pending, and nothing may follow them until they are withdrawn. */
  stalled: QueueError | undefined;
  /** From a failed write until one succeeds. */
  isShortOfRoom = false;
  private readonly groups: GroupCommit;
  private readonly padding: Padding;
  private unwritten: BlockFile[] = [];
  /** The newest file that the journal lists: the only one that may be longer than the journal says. */
  private open: BlockFile | undefined;
  private resumed: BlockFile | undefined;
  private provenBelow: number;
  /** Ahead of `confirmedBelow` while a group that spans files is being written. */
  private writtenBelow: number;
  /** What that group has written so far. */
  private unconfirmed: FilePart[] = [];
  /** Set while `open` may end in a part of a write that was withdrawn. */
  private needsCut = false;
  private cutting: Promise<void> | undefined;
  private isWriting = false;
  /** What has been sealed since a write began, or the disk was last told what the next will hold. */
  private untoldBytes = 0;

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly shelf: Shelf,
    private readonly spares: Spares,
    catalog: Catalog,
    arena: Arena,
    layout: Layout,
    /** Every message below this id is durable, or withdrawn. */
    public confirmedBelow: number,
  ) {
    this.provenBelow = confirmedBelow;
    this.writtenBelow = confirmedBelow;
    this.groups = new GroupCommit(directory.disk, (isAwaited) => {
      shelf.isAwaited = isAwaited;
    });
    this.acks = new CarriedAcks(journal);
    this.padding = new Padding(layout);
    this.writer = new BlockWriter({
      arena,
      fileBytes: layout.segmentBytes,
      pageEntries: layout.pageEntries,
      newFile: () => {
        const file = new BlockFile(directory, directory.newName("log"));
        shelf.add(file);
        this.unwritten.push(file);
        return file;
      },
      began: (id) => catalog.begin(id),
      sealed: (block, { firstId, count, headSize, stamp }) => {
        catalog.add(new Run(firstId, count, headSize, stamp, true, true, block));
        this.untoldBytes += block.length;
        if (this.untoldBytes >= WRITE_AHEAD_STRIDE_BYTES) this.writeAhead(block.file);
      },
    });
  }

  /** The last group that was asked for, until it is over. */
  get inFlight(): Promise<void> | undefined {
    return this.groups.last;
  }

  /** Whether damage to the last confirmed messages would pass for a torn write. */
  get isUnproven(): boolean {
    return this.provenBelow < this.confirmedBelow;
  }

  /** Whether the newest file is a reused one with much still to overwrite, and may be trimmed now. */
  get hasLongTail(): boolean {
    const { open } = this;
    if (open === undefined || this.inFlight !== undefined || this.stalled !== undefined) return false;
    return open.sizeBytes - open.bytes > this.shelf.fileBytes * PADDED_SHARE;
  }

  /** Goes on appending to a recovered file. */
  resume(file: BlockFile): void {
    this.writer.continueIn(file);
    this.open = file;
    this.unwritten.push(file);
    this.resumed = file;
  }

  /** Call when the lanes are empty. One more would keep an emptied file on disk, which a full disk could not afford. */
  leaveFileIfEmptied(): void {
    const { file } = this.writer;
    if (file === undefined || file.heldBytes > 0) return;
    // The queue may have been reopened because this very file filled the disk.
    if (file.bytes >= LEFT_WHEN_EMPTIED_BYTES || file === this.resumed) this.writer.leaveFile();
  }

  /** Resolves when everything appended so far is durable. All who ask before a write starts share it. */
  confirm(makeRoom: () => Promise<void>): Promise<void> {
    return this.groups.gathering ?? this.groups.begin(() => this.commit(makeRoom));
  }

  /** The group that is likely to make these acks durable. */
  carrierOf(range: IdRange): Promise<void> | undefined {
    if (this.acks.isDurable(range)) return undefined;
    return this.acks.isOnItsWay(range) ? this.groups.last : this.groups.gathering;
  }

  /** Tells the journal how long the newest file is, unless a write is on its way. */
  prove(): void {
    const { open, journal } = this;
    if (open !== undefined && !open.discarded && journal.isOpenEnded(open.name)) {
      if (open.endId > this.writtenBelow) return;
      journal.put(open.record());
    }
    this.provenBelow = this.confirmedBelow;
  }

  /** Cuts the newest file to its content. No write may be in flight; one that starts waits. */
  async trim(): Promise<void> {
    const { open } = this;
    this.padding.reset();
    if (open === undefined || open.discarded || !this.journal.isOpenEnded(open.name)) return;
    if (open.sizeBytes === open.bytes && !this.needsCut) return;
    const cut = open.cutPadding();
    this.cutting = cut.catch(ignore);
    await cut.catch((error) => {
      throw this.directory.failures.failedToPersist(error);
    });
    this.needsCut = false;
  }

  /** Where the messages lie that a failed write rejected, written or not. */
  rejectedParts(): FilePart[] {
    this.writer.seal();
    const unstarted = this.unwritten.filter((file) => this.unconfirmed.every((part) => part.file !== file));
    const parts = [...this.unconfirmed, ...unstarted.map((file) => ({ file, from: file.writtenBytes }))];
    // Compaction may have moved the end of a file whose messages consumers already have.
    return parts.flatMap(({ file, from }) => (file.discarded ? [] : { file, from: Math.min(from, file.bytes) }));
  }

  /** Forgets the rejected messages. Gives the parts that the journal must be told are gone. */
  withdraw(): FilePart[] {
    const parts = this.rejectedParts();
    const [first] = parts;
    const goesOn = parts.length === 1 && first?.file === this.open && first?.from === first?.file.writtenBytes;
    if (goesOn) first?.file.endAt(first.from, this.confirmedBelow);
    else this.writer.leaveFile();
    if (!goesOn && parts.some(({ file }) => file === this.open)) this.open = undefined;
    this.unwritten = this.writer.file === undefined ? [] : [this.writer.file];
    this.unconfirmed = [];
    this.writtenBelow = this.confirmedBelow;
    this.needsCut = true;
    this.stalled = undefined;
    return goesOn ? [] : parts;
  }

  /** Lets the disk start on a large group while the rest of it is copied. */
  private writeAhead(file: BlockFile): void {
    this.untoldBytes = 0;
    const isBusy = this.isWriting || this.needsCut || this.cutting !== undefined;
    if (isBusy || file !== this.open || this.isShortOfRoom || this.directory.failures.fatal !== undefined) return;
    file.proveWritten();
    try {
      file.writeAhead();
    } catch {
      // Confirming has stopped, which the group's write will find.
    }
  }

  private async commit(makeRoom: () => Promise<void>): Promise<void> {
    const { directory } = this;
    const { releases } = directory;
    this.isWriting = true;
    try {
      if (this.cutting !== undefined) await this.cutting;
      this.cutting = undefined;
      try {
        await this.writeUnwritten();
      } catch (cause) {
        // A publish must not fail for want of space that acks have already earned back.
        if (asQueueError(cause).code !== "FULL") throw cause;
        await makeRoom();
        if (directory.releases === releases) throw cause;
        await this.writeUnwritten();
      }
      this.isShortOfRoom = false;
      this.confirmedBelow = this.writtenBelow;
      this.unconfirmed.length = 0;
    } catch (error) {
      this.isShortOfRoom = true;
      this.stalled = directory.failures.failedToPersist(error);
      throw this.stalled;
    } finally {
      this.isWriting = false;
    }
  }

  private async writeUnwritten(): Promise<void> {
    const { directory, journal } = this;
    if (!journal.isWide && this.shelf.bytes + this.writer.openBytes > SMALL_QUEUE_BYTES) await journal.setWide(true);
    if (this.needsCut) await this.trim();
    for (let files = this.unwritten.length; files > 0; files--) {
      const file = this.unwritten[0] as BlockFile;
      if (!file.discarded) {
        if (file !== this.open) await this.announce(file);
        await this.write(file);
      }
      if (file.discarded || (file.writer === undefined && file.pendingBytes === 0)) this.unwritten.shift();
    }
    directory.failures.requireNoFatal();
  }

  /** A file is listed before it holds anything, so that its loss cannot go unnoticed. */
  private async announce(file: BlockFile): Promise<void> {
    await file.use(() => this.directory.sync());
    await this.trim();
    this.prove();
    await this.journal.listNewLog(file.name, file.firstId);
    await this.spares.reuseAs(file);
    // A handle that has written may stand for two descriptors.
    if (this.open !== undefined) this.directory.closeIfIdle(this.open);
    this.open = file;
    this.needsCut = false;
  }

  private async write(file: BlockFile): Promise<void> {
    const { directory, journal } = this;
    directory.failures.requireNoFatal();
    const range = file.writer === undefined ? undefined : this.acks.offer;
    this.acks.began(range !== undefined && this.writer.sealWithNote(range) ? range : undefined);
    file.writer?.seal();
    this.untoldBytes = 0;
    if (file.pendingBytes === 0) return;
    const { endId, writtenBytes: from } = file;
    file.proveWritten();
    const padding = this.isShortOfRoom ? 0 : this.padding.for(file, directory.diskBytes + journal.diskBytes);
    try {
      await file.writePending(padding);
    } catch (error) {
      // Some file systems take no part of a write that does not fit, so it may have been the padding that did not.
      if (padding === 0 || asQueueError(error).code !== "FULL") throw error;
      await file.writePending();
    }
    this.acks.succeeded();
    this.writtenBelow = endId;
    if (this.unconfirmed.at(-1)?.file !== file) this.unconfirmed.push({ file, from });
  }
}

import { asQueueError, type QueueError } from "../../errors.js";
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
import { LogEnd } from "./log-end.js";

const MOST_UNOFFERED_BYTES = 512 * 2 ** 10;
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
  readonly end: LogEnd;
  /** Why the last write failed. Its bytes stay pending, and nothing may follow them until they are withdrawn. */
  stalled: QueueError | undefined;
  /** Set from a failed write until one succeeds. */
  isShortOfRoom = false;
  private readonly groups: GroupCommit;
  private unwritten: BlockFile[] = [];
  private resumed: BlockFile | undefined;
  private provenBelow: number;
  /** Ahead of `confirmedBelow` while a group that spans files is being written. */
  private writtenBelow: number;
  /** The parts that such a group has written so far. */
  private unconfirmed: FilePart[] = [];
  private isWriting = false;
  /** The bytes sealed since the last write or write-ahead began. */
  private unofferedBytes = 0;

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly shelf: Shelf,
    spares: Spares,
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
    this.end = new LogEnd(directory, journal, spares, layout);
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
        this.unofferedBytes += block.length;
        if (this.unofferedBytes < Math.min(layout.segmentBytes / 4, MOST_UNOFFERED_BYTES)) return;
        this.unofferedBytes = 0;
        if (!this.isWriting && !this.isShortOfRoom) this.end.writeAhead(block.file);
      },
    });
  }

  /** The latest group commit, until it settles. */
  get inFlight(): Promise<void> | undefined {
    return this.groups.last;
  }

  /** Whether damage to the last confirmed messages would be mistaken for a torn write. */
  get isUnproven(): boolean {
    return this.provenBelow < this.confirmedBelow;
  }

  /** Whether no write is pending or has failed, so that the end may be trimmed. */
  get isQuiet(): boolean {
    return this.inFlight === undefined && this.stalled === undefined;
  }

  /** Goes on appending to a recovered file. */
  resume(file: BlockFile): void {
    this.writer.continueIn(file);
    this.end.file = file;
    this.unwritten.push(file);
    this.resumed = file;
  }

  /** Call when the lanes are empty. Ends a fully acked file, so that the next message does not keep it on disk. */
  leaveFileIfEmptied(): void {
    const { file } = this.writer;
    if (file === undefined || file.heldBytes > 0) return;
    // A file from before the open is ended at any size, since it may be what filled the disk.
    if (file.bytes >= LEFT_WHEN_EMPTIED_BYTES || file === this.resumed) this.writer.leaveFile();
  }

  /** Resolves when everything appended so far is durable. Callers share a write that has not started. */
  confirm(makeRoom: () => Promise<void>): Promise<void> {
    return this.groups.gathering ?? this.groups.begin(() => this.commit(makeRoom));
  }

  /** The group that is likely to make these acks durable. */
  carrierOf(range: IdRange): Promise<void> | undefined {
    if (this.acks.isDurable(range)) return undefined;
    return this.acks.isOnItsWay(range) ? this.groups.last : this.groups.gathering;
  }

  /** Puts the newest file's length in the journal, unless some of its messages are still unwritten. */
  prove(): void {
    const file = this.end.openEnded;
    if (file !== undefined) {
      if (file.endId > this.writtenBelow) return;
      this.journal.put(file.record());
    }
    this.provenBelow = this.confirmedBelow;
  }

  /** The parts of files that hold the messages of a failed write, whether or not they reached the disk. */
  rejectedParts(): FilePart[] {
    this.writer.seal();
    const unstarted = this.unwritten.filter((file) => this.unconfirmed.every((part) => part.file !== file));
    const parts = [...this.unconfirmed, ...unstarted.map((file) => ({ file, from: file.writtenBytes }))];
    // Compaction may have shortened the file, if consumers had already fetched its messages.
    return parts.flatMap(({ file, from }) => (file.discarded ? [] : { file, from: Math.min(from, file.bytes) }));
  }

  /** Forgets the rejected messages. Gives the parts of files that the caller must drop from the journal. */
  withdraw(): FilePart[] {
    const parts = this.rejectedParts();
    const [first] = parts;
    const goesOn = parts.length === 1 && first?.file === this.end.file && first?.from === first?.file.writtenBytes;
    if (goesOn) first?.file.endAt(first.from, this.confirmedBelow);
    else this.writer.leaveFile();
    if (!goesOn && parts.some(({ file }) => file === this.end.file)) this.end.file = undefined;
    this.unwritten = this.writer.file === undefined ? [] : [this.writer.file];
    this.unconfirmed = [];
    this.writtenBelow = this.confirmedBelow;
    this.end.needsCut = true;
    this.stalled = undefined;
    return goesOn ? [] : parts;
  }

  private async commit(makeRoom: () => Promise<void>): Promise<void> {
    const { directory } = this;
    const { releases } = directory;
    this.isWriting = true;
    try {
      if (this.end.cutting !== undefined) await this.end.cutting;
      try {
        await this.writeUnwritten();
      } catch (cause) {
        // Acks may have made space reclaimable, so free it and retry before failing the publish.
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
    const { directory, journal, end } = this;
    if (!journal.isWide && this.shelf.bytes + this.writer.openBytes > SMALL_QUEUE_BYTES) await journal.setWide(true);
    if (end.needsCut) await end.trim();
    for (let files = this.unwritten.length; files > 0; files--) {
      const file = this.unwritten[0] as BlockFile;
      if (!file.discarded) {
        if (file !== end.file) await end.moveTo(file, () => this.prove());
        await this.write(file);
      }
      if (file.discarded || (file.writer === undefined && file.pendingBytes === 0)) this.unwritten.shift();
    }
    directory.failures.requireNoFatal();
  }

  private async write(file: BlockFile): Promise<void> {
    this.directory.failures.requireNoFatal();
    const range = file.writer === undefined ? undefined : this.acks.offer;
    this.acks.began(range !== undefined && this.writer.sealWithNote(range) ? range : undefined);
    file.writer?.seal();
    this.unofferedBytes = 0;
    if (file.pendingBytes === 0) return;
    const { endId, writtenBytes: from } = file;
    await this.end.write(file, !this.isShortOfRoom);
    this.acks.succeeded();
    this.writtenBelow = endId;
    if (this.unconfirmed.at(-1)?.file !== file) this.unconfirmed.push({ file, from });
  }
}

import { asQueueError, assume, isShortage } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import type { Directory } from "../../files/directory.js";
import { walkFrames } from "../../files/scan.js";
import type { Spares } from "../../files/spares.js";
import { recordBytes } from "../../format/records.js";
import type { Block } from "../blocks/block.js";
import type { BlockFile } from "../blocks/block-file.js";
import type { Shelf } from "../blocks/shelf.js";
import type { Journal } from "../journal/journal.js";
import { eachLiveRecord, type Fill, type IsLive, type Packed, pack } from "./pack.js";
import { isSparse, isWasteful, sparseGroups, wastedBytes, withMostWasteful } from "./waste.js";

// On a full disk, give up after this many files could not be compacted, since each try reads a whole file.
const MOST_FRUITLESS_FILES = 3;

export interface Survivors {
  /** Only files that end at or below this id may move. Their `liveBytes` must be known. */
  readonly passedId: number;
  readonly isLive: IsLive;
  moved(id: number, block: Block): void;
  /** Given if some are in the lanes. It changes nothing, and gives the function that points their runs at the copy. */
  prepareMove?(blocks: Packed["blocks"]): Promise<() => void>;
}

export interface Thrift {
  /** How much wasted space is tolerated, in files. */
  readonly tolerance: number;
  /** A sparse file this large takes no more blocks, so that it can be compacted. */
  readonly endsSparseAtBytes: number;
  /** Whether space that is kept only for speed, such as spares, may stay. */
  readonly keepsSlack: boolean;
  /** How many sparse files a pass may copy in groups, and how many in pieces. Default: all. */
  readonly mostFiles?: number;
}

/** Where a file can be cut: the offset of a block, and one above the highest id before it. */
export interface Cut {
  readonly offset: number;
  readonly endId: number;
}

const WHOLE: Cut = { offset: 0, endId: 0 };

/** Frees disk space: deletes emptied files, and copies the live messages of sparse ones into new files. */
export class Reclaimer {
  /** Files that were dropped or shortened. Their space is freed only once the journal has durably recorded that. */
  private readonly unlisted: BlockFile[] = [];
  private readonly shortened = new Set<BlockFile>();

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly spares: Spares,
    private readonly arena: Arena,
    private readonly pageEntries: number,
  ) {}

  get hasLeftovers(): boolean {
    return this.unlisted.length > 0;
  }

  get hasUnfreed(): boolean {
    return this.unlisted.length + this.shortened.size > 0;
  }

  async reclaim(shelf: Shelf, survivors: Survivors, thrift: Thrift): Promise<void> {
    const { tolerance, endsSparseAtBytes, mostFiles = Number.POSITIVE_INFINITY } = thrift;
    const passed = (): BlockFile[] => shelf.below(survivors.passedId);
    for (const file of shelf.isAwaited ? [] : passed()) {
      if (file.bytes >= shelf.fileBytes || (file.bytes >= endsSparseAtBytes && isSparse(file)))
        file.writer?.leaveFile();
    }
    const isEmptied = (file: BlockFile): boolean =>
      file.heldBytes === 0 &&
      file.measuredBytes === undefined &&
      file.writer === undefined &&
      (file.pendingBytes === 0 || !shelf.isAwaited);
    this.unlist(shelf, passed().filter(isEmptied));
    await this.free();

    if (!isWasteful(passed(), shelf, tolerance)) return;
    try {
      for (const group of sparseGroups(withMostWasteful(passed(), mostFiles), shelf.fileBytes)) {
        const hadRoom = await this.compact(shelf, group, WHOLE, survivors);
        if (!hadRoom) return await this.compactInPieces(shelf, survivors, mostFiles);
      }
    } catch (error) {
      if (!isShortage(error)) throw error;
    }
  }

  /** Drops whole files, or the end of one file from a cut on. `free` then releases their disk space. */
  cut(shelf: Shelf, files: readonly BlockFile[], { offset, endId }: Cut, successors: readonly BlockFile[] = []): void {
    const first = files[0] as BlockFile;
    if (offset === 0) {
      this.unlist(shelf, files, successors);
      return;
    }
    first.endAt(offset, endId);
    shelf.replace([first], [first, ...successors]);
    if (first.name.kind !== "spill") this.journal.putShortened(first.name, first.recordWithSize());
    this.shortened.add(first);
  }

  private unlist(shelf: Shelf, files: readonly BlockFile[], successors: readonly BlockFile[] = []): void {
    shelf.replace(files, successors);
    for (const file of files) {
      file.discarded = true;
      this.shortened.delete(file);
      if (file.name.kind === "spill") this.directory.discard(file);
      else {
        this.journal.drop(file.name);
        this.unlisted.push(file);
      }
    }
  }

  /** For a file that has bytes on disk past its content. They are cut off by the next pass. */
  noteShortened(file: BlockFile): void {
    this.shortened.add(file);
  }

  /** Commits the journal first, with the acks that emptied the files, and then deletes or truncates them. */
  async free(): Promise<void> {
    const { directory, journal } = this;
    if (!this.hasUnfreed) return;
    await journal.commit();
    for (const file of this.unlisted.splice(0)) {
      assume(!journal.lists(file.name), "no file is deleted while the journal lists it");
      this.spares.offer(file);
    }
    for (const file of this.shortened) {
      await file.idle();
      await file.cutPadding();
      directory.releases++;
      this.shortened.delete(file);
      if (journal.lists(file.name)) journal.put(file.record());
    }
  }

  /**
   * When there is no room to copy a group: compacts one file at a time, sparsest first, each freeing room for the next.
   */
  private async compactInPieces(shelf: Shelf, survivors: Survivors, mostFiles: number): Promise<void> {
    const sparse = shelf.below(survivors.passedId).filter((file) => wastedBytes(file) > 0);
    let fruitless = 0;
    for (const file of sparse.sort((a, b) => a.liveBytes - b.liveBytes).slice(0, mostFiles)) {
      const isDone = (await this.compact(shelf, [file], WHOLE, survivors)) || (await this.peel(shelf, file, survivors));
      if (!isDone && ++fruitless === MOST_FRUITLESS_FILES) return;
    }
  }

  /** Repeatedly copies out the end of a file and truncates it. This needs room for only one block's live messages. */
  private async peel(shelf: Shelf, file: BlockFile, survivors: Survivors): Promise<boolean> {
    const cuts = await cutsOf(file);
    for (let blocks = Math.ceil(cuts.length / 8); cuts.length > 0 && !file.damaged; ) {
      const cut = cuts.at(-blocks) as Cut;
      if (cut.offset > 0 && this.journal.isCramped) return false;
      if (await this.compact(shelf, [file], cut, survivors)) {
        cuts.length -= blocks;
        blocks = Math.min(2 * blocks, cuts.length);
      } else if (blocks === 1) return false;
      else blocks = Math.ceil(blocks / 8);
    }
    return true;
  }

  /** Moves the live messages of `sources`, or of one file from `cut` on, into a new file. False if the disk is full. */
  private async compact(shelf: Shelf, sources: BlockFile[], cut: Cut, survivors: Survivors): Promise<boolean> {
    const { directory, journal, arena, pageEntries } = this;
    const first = sources[0] as BlockFile;
    const kind = first.name.kind === "spill" ? "spill" : "packed";
    let copiedBytes = 0;
    const fill: Fill = async (append, pause) => {
      const copy: typeof append = (id, body, stamp) => {
        copiedBytes += recordBytes(body.length);
        append(id, body, stamp);
      };
      for (const source of sources) {
        if (!(await eachLiveRecord(source, cut.offset, survivors.isLive, copy, pause))) return false;
      }
      return true;
    };
    let packed: Packed | undefined;
    let moveRuns: (() => void) | undefined;
    // Finish pending deletions first, since the copy may need their space.
    this.spares.dropAll();
    await directory.settled();
    try {
      packed = await pack(directory, kind, { arena, pageEntries }, fill);
      if (packed?.file.created && kind === "packed") await this.persist(packed.file);
      if (packed?.file.created) moveRuns = await survivors.prepareMove?.(packed.blocks);
    } catch (error) {
      if (packed !== undefined) directory.discard(packed.file);
      if (asQueueError(error).code !== "FULL") throw error;
      await directory.settled();
      return false;
    }
    if (packed === undefined) return true;

    const { file, blocks } = packed;
    for (const { block, firstId, endId } of blocks) {
      for (let id = firstId; id < endId; id++) survivors.moved(id, block);
    }
    moveRuns?.();
    if (sources.some(({ measuredBytes }) => measuredBytes !== undefined)) file.measuredBytes = copiedBytes;
    if (cut.offset > 0 && first.measuredBytes !== undefined) first.measuredBytes -= copiedBytes;
    if (!file.created) directory.discard(file);
    else if (kind === "packed") journal.put(file.record());
    this.cut(shelf, sources, cut, file.created ? [file] : []);
    await this.free();
    return true;
  }

  private async persist(file: BlockFile): Promise<void> {
    try {
      await file.use((handle) => handle.sync());
      await this.directory.sync();
    } catch (error) {
      throw isShortage(error) ? error : this.directory.failures.failedToPersist(error);
    }
  }
}

async function cutsOf(file: BlockFile): Promise<Cut[]> {
  const cuts: Cut[] = [];
  let endId = 0;
  await walkFrames(file.asCopySource(), {
    from: 0,
    to: file.bytes,
    visit({ offset, firstId, count }): boolean {
      cuts.push({ offset, endId });
      endId = Math.max(endId, firstId + count);
      return true;
    },
  });
  return cuts;
}

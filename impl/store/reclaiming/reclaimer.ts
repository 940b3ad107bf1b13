import { isShortage } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import type { Settings } from "../../queue/settings.js";
import type { Block } from "../../format/records.js";
import type { BlockFile } from "../blocks/block-file.js";
import { type IsLive, type Packed, pack } from "./pack.js";
import type { Directory } from "../../files/directory.js";
import type { Journal } from "../journal/journal.js";

/** A file with less than this share of live bytes is sparse. */
const DENSE_SHARE = 0.6;

export interface Liveness {
  /** A file that ends at or below this id has no live bytes but its `heldBytes`. */
  readonly passedId: number;
  readonly isLive: IsLive;
  moved(id: number, block: Block): void;
}

/** Files of one kind, and how much waste among them is let be. */
export interface Shelf {
  readonly files: BlockFile[];
  readonly fileBytes: number;
  /** In files' worth. */
  readonly tolerance: number;
  /** Whether a file that is still being filled is ended early for being sparse. */
  readonly endsSparse: boolean;
  /** Whether no caller waits for these files' pending bytes. */
  isIdle(): boolean;
}

/** Gives disk back: deletes dead files, and packs the survivors of sparse neighbours into one. */
export class Reclaimer {
  /** Out of the queue, but on disk until the journal durably says so. */
  private unlisted: BlockFile[] = [];

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly arena: Arena,
    private readonly settings: Settings,
  ) {}

  async reclaim(shelf: Shelf, liveness: Liveness): Promise<void> {
    const passed = (): BlockFile[] => shelf.files.filter((file) => file.endId <= liveness.passedId);
    for (const file of shelf.isIdle() ? passed() : []) {
      const isSparse = file.heldBytes === 0 || wastedBytes(file) > 0;
      if (file.bytes >= shelf.fileBytes || (shelf.endsSparse && isSparse)) file.writer?.leaveFile();
    }
    const isDead = (file: BlockFile): boolean =>
      file.heldBytes === 0 && file.writer === undefined && (file.pendingBytes === 0 || shelf.isIdle());
    await this.replace(shelf.files, passed().filter(isDead));

    const candidates = passed();
    const waste = candidates.reduce((sum, file) => sum + (isSettled(file) ? wastedBytes(file) : 0), 0);
    if (waste <= shelf.tolerance * shelf.fileBytes) return;
    for (const group of groups(candidates, shelf.fileBytes)) await this.compact(shelf.files, group, liveness);
  }

  private async compact(files: BlockFile[], group: BlockFile[], liveness: Liveness): Promise<void> {
    const { directory, arena, settings } = this;
    let packed: Packed | undefined;
    try {
      packed = await pack(directory, group, liveness.isLive, { arena, pageEntries: settings.pageEntries });
      if (packed?.file.created && packed.file.name.kind === "packed") await this.persist(packed.file);
    } catch (error) {
      if (packed !== undefined) directory.discard(packed.file);
      if (isShortage(error)) return;
      throw error;
    }
    if (packed === undefined) return;
    for (const { block, firstId, count } of packed.blocks) {
      for (let id = firstId; id < firstId + count; id++) liveness.moved(id, block);
    }
    if (!packed.file.created) directory.discard(packed.file);
    await this.replace(files, group, packed.file.created ? packed.file : undefined);
  }

  private async persist(file: BlockFile): Promise<void> {
    try {
      await file.use((handle) => handle.sync());
      await this.directory.sync();
    } catch (error) {
      throw isShortage(error) ? error : this.directory.health.failedToPersist(error);
    }
  }

  /** The journal's change carries the acks that emptied the old files, so deleting them revives nothing. */
  private async replace(files: BlockFile[], old: readonly BlockFile[], successor?: BlockFile): Promise<void> {
    const leaving = new Set(old);
    const kept = old.length === 0 ? [] : files.splice(0);
    for (const file of kept) {
      if (file === old[0] && successor !== undefined) files.push(successor);
      if (!leaving.has(file)) files.push(file);
    }
    if (successor?.name.kind === "packed") this.journal.put(successor.record());
    for (const file of old) {
      file.discarded = true;
      if (file.name.kind === "spill") this.directory.discard(file);
      else {
        this.journal.drop(file.name);
        this.unlisted.push(file);
      }
    }
    if (this.unlisted.length === 0) return;
    await this.journal.commit();
    for (const file of this.unlisted.splice(0)) this.directory.discard(file);
    await this.directory.settled();
  }
}

function isSettled(file: BlockFile): boolean {
  return file.writer === undefined && file.pendingBytes === 0 && !file.damaged;
}

function wastedBytes(file: BlockFile): number {
  return Math.max(0, file.sizeBytes - file.heldBytes / DENSE_SHARE);
}

/** Stretches of neighbours worth packing. Small files join in, or each stuck message would end with its own. */
function groups(files: readonly BlockFile[], fileBytes: number): BlockFile[][] {
  const all: BlockFile[][] = [[]];
  let liveBytes = 0;
  for (const file of files) {
    const joins = isSettled(file) && (wastedBytes(file) > 0 || file.sizeBytes < fileBytes / 4);
    if (!joins || liveBytes + file.heldBytes > fileBytes) {
      all.push([]);
      liveBytes = 0;
    }
    if (!joins) continue;
    all.at(-1)?.push(file);
    liveBytes += file.heldBytes;
  }
  return all.filter((group) => group.some((file) => wastedBytes(file) > 0));
}

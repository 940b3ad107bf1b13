import { codeOf } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import { DataFile } from "../../files/data-file.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord } from "../../format/change.js";
import { HEADER_BYTES } from "../../format/frame.js";
import type { IdRanges } from "../../format/id-ranges.js";
import { ENTRY_BYTES, entryBytesOf, pageEnd, readEntry, writeEntry } from "../../format/index-entry.js";
import { type FileName, formatName, parseName } from "../../format/names.js";
import { KIND, kindOf } from "../../format/stamp.js";
import { Block } from "../blocks/block.js";
import { BlockFile } from "../blocks/block-file.js";
import { Run } from "../blocks/run.js";

const MOST_FILE_BYTES = 256 * 2 ** 10;

/** The size past which an index file ends at the next page. */
export function indexFileBytes(segmentBytes: number): number {
  return Math.min(segmentBytes / 4, MOST_FILE_BYTES);
}

/** Locates each message in a range of ids. Entries are appended at the end, and taken page by page from the start. */
export class IndexFile extends DataFile {
  /** `firstId` and `messages` describe the part that has not been taken. */
  firstId = 0;
  endId = 0;
  messages = 0;
  mostPageEntries = 0;
  /** How many entries are for delayed messages, which do not belong in delta. */
  delayedEntries = 0;
  /** The ids that reads skip, though entries cover them. */
  holes: IdRanges | undefined;
  private readonly entryBytes = entryBytesOf(this.name);
  /** The catalog and delta may both need the file. */
  private owners = 1;
  private takenBytes = 0;
  /** Where the first page ends, once it has been read. */
  private pageEndBytes = 0;
  private lastPageEntries = 0;

  static create(directory: Directory, kind: "index" | "pages", firstId: number): IndexFile {
    return Object.assign(new IndexFile(directory, directory.newName(kind)), { firstId, endId: firstId });
  }

  static listed(
    directory: Directory,
    [name, firstId, endId, bytes, messages, most, delayedEntries = 0]: FileRecord,
  ): IndexFile {
    const file = new IndexFile(directory, parseName(name) as FileName, bytes);
    return Object.assign(file, { firstId, endId, messages, mostPageEntries: most, delayedEntries });
  }

  record(): FileRecord {
    return [
      formatName(this.name),
      this.firstId,
      this.endId,
      this.bytes,
      this.messages,
      this.mostPageEntries,
      this.delayedEntries,
    ];
  }

  startsPage(id: number, pageEntries: number): boolean {
    return this.bytes === 0 || id >= pageEnd(this.endId - 1, pageEntries);
  }

  /** With `holes`, one entry still covers the whole run, and reads skip those ids. The run may not end in a hole. */
  add(run: Run, arena: Arena, pageEntries: number, holes?: IdRanges): void {
    let [parts, messages] = holes === undefined ? [1, run.count] : [0, 0];
    holes?.eachOutside(run.id, run.endId, (id, endId) => {
      parts++;
      messages += endId - id;
    });
    this.holes ??= holes;
    // Seal before reserving space, because sealing a log block adds an entry to the catalog.
    const block = (run.block as Block).seal();
    const chunk = arena.reserve(ENTRY_BYTES);
    const at = chunk.used;
    writeEntry(chunk.bytes, at, this.name, this.bytes, {
      id: run.id,
      fileNumber: block.file.name.number,
      blockOffset: block.offset,
      blockLength: block.length,
      headSize: run.headSize,
      count: run.count,
      stamp: run.stamp,
    });

    this.lastPageEntries = parts + (this.startsPage(run.id, pageEntries) ? 0 : this.lastPageEntries);
    this.mostPageEntries = Math.max(this.mostPageEntries, this.lastPageEntries);
    this.endId = run.endId;
    this.messages += messages;
    if (kindOf(run.stamp) === KIND.delayed) this.delayedEntries++;
    chunk.used += ENTRY_BYTES;
    this.stage(chunk, at, chunk.used);
    chunk.release();
  }

  /** The first page that has not been taken, in one read. Gives `undefined` if it is damaged. */
  readPage(pageEntries: number): Promise<Run[] | undefined> {
    return this.readRuns(this.mostPageEntries, pageEntries);
  }

  /** All that has not been taken, or `undefined` if any is damaged. With `keepsHoles`, each entry gives one run. */
  async readRest(keepsHoles = false): Promise<Run[] | undefined> {
    const runs = await this.readRuns(Number.POSITIVE_INFINITY, Number.MAX_SAFE_INTEGER, keepsHoles);
    return runs !== undefined && this.messagesOf(runs) === this.messages ? runs : undefined;
  }

  /** The block of the last entry, unless that is damaged. */
  async readLastBlock(): Promise<Block | undefined> {
    const offset = Math.max(0, this.bytes - this.entryBytes);
    const bytes = Buffer.alloc(this.entryBytes);
    return (await this.readWhole(bytes, offset)) ? this.decode(bytes, 0, offset, undefined)?.block : undefined;
  }

  takePage(page: readonly Run[]): void {
    this.takenBytes = this.pageEndBytes;
    for (const run of page) {
      this.messages -= run.count;
      this.firstId = run.endId;
    }
  }

  share(): void {
    this.owners++;
  }

  release(): void {
    if (--this.owners === 0) this.directory.discard(this);
  }

  private async readRuns(mostEntries: number, pageEntries: number, keepsHoles = false): Promise<Run[] | undefined> {
    const { takenBytes: offset, entryBytes } = this;
    const bytes = Buffer.allocUnsafe(Math.min(mostEntries * entryBytes, this.bytes - offset));
    if (!(await this.readWhole(bytes, offset))) return undefined;
    const runs: Run[] = [];
    for (let at = 0; at < bytes.length; at += entryBytes) {
      const run = this.decode(bytes, at, offset + at, runs.at(-1)?.block);
      const isInOrder = run !== undefined && run.id >= (runs.at(-1)?.endId ?? this.firstId) && run.endId <= this.endId;
      if (!isInOrder) return undefined;
      if (run.id >= pageEnd((runs[0] ?? run).id, pageEntries)) break;
      runs.push(run);
    }
    if (mostEntries !== Number.POSITIVE_INFINITY) this.pageEndBytes = offset + runs.length * entryBytes;
    const { holes } = this;
    const messages = this.messagesOf(runs);
    if (messages === 0 || messages > this.messages) return undefined;
    return holes === undefined || keepsHoles ? runs : runs.flatMap((run) => run.without(holes));
  }

  private messagesOf(runs: readonly Run[]): number {
    return runs.reduce((sum, run) => sum + (this.holes?.countOutside(run.id, run.endId) ?? run.count), 0);
  }

  /** An I/O error counts as damage, since the entries can be rebuilt from the blocks. */
  private async readWhole(bytes: Buffer, offset: number): Promise<boolean> {
    try {
      return (await this.read([bytes], offset)) === bytes.length;
    } catch (error) {
      if (codeOf(error) === "EIO") return false;
      throw error;
    }
  }

  private decode(bytes: Buffer, at: number, offset: number, previous: Block | undefined): Run | undefined {
    const entry = readEntry(bytes, at, this.name, offset);
    const file = entry && this.directory.files.get(entry.fileNumber);
    if (entry === undefined || !(file instanceof BlockFile)) return undefined;
    const { id, count, headSize, stamp, blockOffset, blockLength } = entry;
    const sameBlock = previous?.file === file && previous.offset === blockOffset;
    // Limit the length, so that a wrong one causes no huge allocation. Reading the block then reports the damage.
    const length = Math.max(HEADER_BYTES, Math.min(blockLength, file.bytes));
    const block = sameBlock ? previous : new Block(file, blockOffset, length);
    return new Run(id, count, headSize, stamp, file.name.kind !== "spill", true, block);
  }
}

export function messagesIn(runs: readonly Run[]): number {
  return runs.reduce((sum, run) => sum + run.count, 0);
}

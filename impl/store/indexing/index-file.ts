import { codeOf } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import { DataFile } from "../../files/data-file.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord } from "../../format/change.js";
import { HEADER_BYTES } from "../../format/frame.js";
import { ENTRY_BYTES, pageEnd, readEntry, writeEntry } from "../../format/index-entry.js";
import { type FileName, formatName, parseName } from "../../format/names.js";
import { Block } from "../blocks/block.js";
import { BlockFile } from "../blocks/block-file.js";
import { Run } from "../blocks/run.js";

const MOST_FILE_BYTES = 256 * 2 ** 10;

/** The size past which an index file ends at the next page. */
export function indexFileBytes(segmentBytes: number): number {
  return Math.min(segmentBytes / 4, MOST_FILE_BYTES);
}

/** Says where each message in a range of ids is. It is filled at one end, and taken page by page from the other. */
export class IndexFile extends DataFile {
  /** `firstId` and `messages` describe the part that has not been taken. */
  firstId = 0;
  endId = 0;
  messages = 0;
  mostPageEntries = 0;
  /** The catalog and delta may both need the file. */
  private owners = 1;
  private takenBytes = 0;
  private lastPageEntries = 0;

  static create(directory: Directory, kind: "index" | "pages", firstId: number): IndexFile {
    return Object.assign(new IndexFile(directory, directory.newName(kind)), { firstId, endId: firstId });
  }

  static listed(directory: Directory, [name, firstId, endId, bytes, messages, most]: FileRecord): IndexFile {
    const file = new IndexFile(directory, parseName(name) as FileName, bytes);
    return Object.assign(file, { firstId, endId, messages, mostPageEntries: most });
  }

  record(): FileRecord {
    return [formatName(this.name), this.firstId, this.endId, this.bytes, this.messages, this.mostPageEntries];
  }

  startsPage(id: number, pageEntries: number): boolean {
    return this.bytes === 0 || id >= pageEnd(this.endId - 1, pageEntries);
  }

  add(run: Run, arena: Arena, pageEntries: number): void {
    // First, since sealing adds an entry of its own elsewhere.
    const block = (run.block as Block).seal();
    const chunk = arena.reserve(ENTRY_BYTES);
    const at = chunk.used;
    writeEntry(chunk.bytes, at, this.name.salt, this.bytes, {
      id: run.id,
      fileNumber: block.file.name.number,
      blockOffset: block.offset,
      blockLength: block.length,
      headSize: run.headSize,
      count: run.count,
    });

    this.lastPageEntries = this.startsPage(run.id, pageEntries) ? 1 : this.lastPageEntries + 1;
    this.mostPageEntries = Math.max(this.mostPageEntries, this.lastPageEntries);
    this.endId = run.endId;
    this.messages += run.count;
    chunk.used += ENTRY_BYTES;
    this.stage(chunk, at, chunk.used);
    chunk.release();
  }

  /** The first page that has not been taken, in one read. Gives `undefined` if it is damaged. */
  async readPage(pageEntries: number): Promise<Run[] | undefined> {
    const offset = this.takenBytes;
    const bytes = Buffer.allocUnsafe(Math.min(this.mostPageEntries * ENTRY_BYTES, this.bytes - offset));
    if (!(await this.readWhole(bytes, offset))) return undefined;
    const runs: Run[] = [];
    for (let at = 0; at < bytes.length; at += ENTRY_BYTES) {
      const run = this.decode(bytes, at, offset + at, runs.at(-1)?.block);
      if (run === undefined || run.id < (runs.at(-1)?.endId ?? this.firstId) || run.endId > this.endId)
        return undefined;
      if (run.id >= pageEnd((runs[0] ?? run).id, pageEntries)) break;
      runs.push(run);
    }
    const messages = runs.reduce((sum, run) => sum + run.count, 0);
    return messages > 0 && messages <= this.messages ? runs : undefined;
  }

  /** The block of the last entry, unless that is damaged. */
  async readLastBlock(): Promise<Block | undefined> {
    const offset = Math.max(0, this.bytes - ENTRY_BYTES);
    const bytes = Buffer.alloc(ENTRY_BYTES);
    return (await this.readWhole(bytes, offset)) ? this.decode(bytes, 0, offset, undefined)?.block : undefined;
  }

  takePage(page: readonly Run[]): void {
    this.takenBytes += page.length * ENTRY_BYTES;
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

  /** A bad sector counts as damage, since the blocks can stand in for it. */
  private async readWhole(bytes: Buffer, offset: number): Promise<boolean> {
    try {
      return (await this.read([bytes], offset)) === bytes.length;
    } catch (error) {
      if (codeOf(error) === "EIO") return false;
      throw error;
    }
  }

  private decode(bytes: Buffer, at: number, offset: number, previous: Block | undefined): Run | undefined {
    const entry = readEntry(bytes, at, this.name.salt, offset);
    const file = entry && this.directory.files.get(entry.fileNumber);
    if (entry === undefined || !(file instanceof BlockFile)) return undefined;
    const { id, count, headSize, blockOffset, blockLength } = entry;
    const sameBlock = previous?.file === file && previous.offset === blockOffset;
    // A length that the file cannot hold is never allocated. Such a block is found damaged when it is read.
    const length = Math.max(HEADER_BYTES, Math.min(blockLength, file.bytes));
    const block = sameBlock ? previous : new Block(file, blockOffset, length);
    return new Run(id, count, headSize, file.name.kind !== "spill", true, block);
  }
}

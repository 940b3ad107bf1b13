/**
 * An index file is entries in id order, one for each run, and holds whole pages. Little-endian:
 *
 *   0  u32  CRC-32 of bytes 4 to 36, seeded with the file's salt and the entry's offset
 *   4  f64  first id
 *  12  f64  number of the file that holds the block
 *  20  u32  offset of the block
 *  24  u32  length of the block
 *  28  i32  size of the first body, or -1 if it is only known not to be empty
 *  32  u32  number of messages
 *
 * It says nothing that the blocks do not, so damage costs only the time to scan them.
 */
import { codeOf } from "../../errors.js";
import type { Arena } from "../../files/chunks.js";
import { pageEnd, Run } from "../blocks/run.js";
import { Block } from "../../format/records.js";
import { BlockFile } from "../blocks/block-file.js";
import { checksum } from "../../format/bytes.js";
import { DataFile } from "../../files/data-file.js";
import type { Directory } from "../../files/directory.js";
import { HEADER_BYTES } from "../../format/frame.js";
import type { FileRecord } from "../../format/journal.js";
import { type FileName, formatName, parseName } from "../../format/names.js";

export const ENTRY_BYTES = 36;
const MOST_FILE_BYTES = 256 * 2 ** 10;

/** The size past which an index file ends at the next page. */
export function indexFileBytes(segmentBytes: number): number {
  return Math.min(segmentBytes / 4, MOST_FILE_BYTES);
}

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
    const block = run.block as Block;
    // First, since asking can seal the block, which adds an entry of its own elsewhere.
    const { length } = block;
    const chunk = arena.reserve(ENTRY_BYTES);
    const { bytes, used: at } = chunk;
    bytes.writeDoubleLE(run.id, at + 4);
    bytes.writeDoubleLE(block.file.name.number, at + 12);
    bytes.writeUInt32LE(block.offset, at + 20);
    bytes.writeUInt32LE(length, at + 24);
    bytes.writeInt32LE(run.headSize, at + 28);
    bytes.writeUInt32LE(run.count, at + 32);
    bytes.writeUInt32LE(this.checksum(bytes, at, this.bytes), at);

    this.lastPageEntries = this.startsPage(run.id, pageEntries) ? 1 : this.lastPageEntries + 1;
    this.mostPageEntries = Math.max(this.mostPageEntries, this.lastPageEntries);
    if (this.bytes === 0) this.firstId = run.id;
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
    if (at + ENTRY_BYTES > bytes.length || bytes.readUInt32LE(at) !== this.checksum(bytes, at, offset))
      return undefined;
    const file = this.directory.files.get(bytes.readDoubleLE(at + 12));
    if (!(file instanceof BlockFile)) return undefined;
    const blockOffset = bytes.readUInt32LE(at + 20);
    const sameBlock = previous?.file === file && previous.offset === blockOffset;
    // A length that the file cannot hold is never allocated. Such a block is found damaged when it is read.
    const length = Math.max(HEADER_BYTES, Math.min(bytes.readUInt32LE(at + 24), file.bytes));
    const block = sameBlock ? previous : new Block(file, blockOffset, length);
    const [id, count, headSize] = [bytes.readDoubleLE(at + 4), bytes.readUInt32LE(at + 32), bytes.readInt32LE(at + 28)];
    if (!Number.isSafeInteger(id) || count === 0) return undefined;
    return new Run(id, count, headSize, file.name.kind !== "spill", true, block);
  }

  private checksum(bytes: Buffer, at: number, offset: number): number {
    return checksum(bytes, at + 4, at + ENTRY_BYTES, (this.name.salt ^ offset) >>> 0);
  }
}

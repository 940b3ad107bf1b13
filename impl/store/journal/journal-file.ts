import { codeOf, ignore, isShortage } from "../../errors.js";
import type { Directory } from "../../files/directory.js";
import type { DiskFile } from "../../files/disk.js";
import { bytesToPageEnd, withFile, writeFully, zeros } from "../../files/transfer.js";
import type { Change } from "../../format/change.js";
import { encodeFrame, PREAMBLE } from "../../format/journal.js";
import { type FileName, RESERVE_NAME } from "../../format/names.js";

const LEAST_BYTES = 512;
const NARROW_BYTES = 4 * 2 ** 10;
const WIDE_BYTES = 128 * 2 ** 10;
const ROOM_PER_STATE_BYTE = 1.5;
// The most that an open adds to the state: a few numbers get longer.
const OPENING_BYTES = 96;

/**
 * The journal on disk: two files that swap roles at each checkpoint. Neither is given a state that the other could not
 * hold too, so that on a full disk the queue can still open, record acks and free space.
 */
export class JournalFile {
  /** Whether the files are to have room for the acks of a backlog, from the next checkpoint on. */
  isWide = false;
  sizeBytes = 0;
  /** Set while a full disk keeps the files from growing ahead of the state. */
  isCramped = false;
  private reserveBytes = 0;
  private usedBytes = 0;
  private keptBytes = 0;
  /** Oldest first. The newest is the journal; any other was left by an unfinished checkpoint. */
  private readonly names: FileName[];
  private handle: DiskFile | undefined;

  constructor(
    private readonly directory: Directory,
    private readonly segmentBytes: number,
    journals: readonly FileName[],
  ) {
    this.names = [...journals];
  }

  get leastBytes(): number {
    return this.leastBytesIf(this.isWide);
  }

  leastBytesIf(isWide: boolean): number {
    return Math.min(Math.max(Math.floor(this.segmentBytes / 4), LEAST_BYTES), isWide ? WIDE_BYTES : NARROW_BYTES);
  }

  get diskBytes(): number {
    return this.sizeBytes + this.reserveBytes;
  }

  keepRoomForNextOpen(): void {
    this.keptBytes = OPENING_BYTES;
  }

  /** Gives false, and writes nothing, if the change does not fit. */
  async append(change: Change): Promise<boolean> {
    const name = this.names.at(-1) as FileName;
    const frame = encodeFrame(change, name.salt, this.usedBytes);
    if (this.usedBytes + frame.length + this.keptBytes > this.roomBytes) return false;
    const { directory } = this;
    const handle = this.handle ?? (await this.openHandle());
    const end = this.usedBytes + frame.length;
    const paddedEnd = Math.min(end + bytesToPageEnd(end), this.sizeBytes);
    directory.requireWritable(directory.journal, this.usedBytes, paddedEnd === this.sizeBytes);
    await writeFully(handle, [frame, ...zeros(paddedEnd - end)], this.usedBytes, frame.length);
    directory.requireIntact(directory.journal, this.sizeBytes);
    this.usedBytes = end;
    directory.journalBytes = end;
    return true;
  }

  async checkpoint(state: Change): Promise<void> {
    const { directory, names } = this;
    await this.closeHandle();
    await this.retireOld();
    const name = directory.newName("journal");
    const content = Buffer.concat([PREAMBLE, encodeFrame(state, name.salt, PREAMBLE.length)]);
    const roomy = Math.ceil(ROOM_PER_STATE_BYTE * content.length);
    const wanted = Math.max(this.leastBytes, roomy);
    const needed = content.length + this.keptBytes;
    // After a crash, a file may have a length but no allocated space, so trust only space that this process wrote.
    const isFirst = this.sizeBytes === 0;
    if (!isFirst) await this.growJournal(needed, roomy);
    const modest = await this.useReserve(async (reserve) => {
      const had = isFirst ? await reserve.size() : this.roomBytes;
      const bytes = Math.min(Math.max(LEAST_BYTES, roomy, had), wanted);
      for await (const end of allocate(reserve, this.reserveBytes, needed, bytes)) this.reserveBytes = end;
      // The salt is new, so old frames beyond this content fail their checksums and need no erasing.
      await writeFully(reserve, [content], 0);
      return bytes;
    });
    await directory.rename(RESERVE_NAME, name);
    names.push(name);
    directory.journal = directory.sight(name);
    this.usedBytes = content.length;
    directory.journalBytes = this.usedBytes;
    [this.sizeBytes, this.reserveBytes] = [this.reserveBytes, this.sizeBytes];
    await this.retireOld();
    await this.growReserve(modest);
    // Keep the extra room only if both files can have all of it, since an almost full disk needs it for messages.
    if (this.roomBytes >= modest) await this.growJournal(0, wanted);
    if (this.sizeBytes >= wanted) await this.growReserve(wanted);
    this.isCramped = this.roomBytes < roomy;
    // Shrink last: until the new journal was durable, an open might have needed room for the old state.
    const kept = this.roomBytes >= wanted ? wanted : modest;
    if (isFirst || Math.max(this.sizeBytes, this.reserveBytes) > kept) await this.shrink(name, kept);
    directory.requireIntact();
  }

  /** The handle must be closed, as it is after a checkpoint. */
  async openHandle(): Promise<DiskFile> {
    const name = this.names.at(-1) as FileName;
    this.handle = await this.open(name);
    this.directory.journal = this.directory.sight(name, this.handle);
    return this.handle;
  }

  async closeHandle(): Promise<void> {
    const { handle } = this;
    this.handle = undefined;
    await handle?.close().catch(ignore);
  }

  private get roomBytes(): number {
    return Math.min(this.sizeBytes, this.reserveBytes);
  }

  private async growJournal(needed: number, wanted: number): Promise<void> {
    if (this.sizeBytes >= wanted) return;
    await this.use(this.names[0] as FileName, async (file) => {
      for await (const end of allocate(file, this.sizeBytes, needed, wanted)) this.sizeBytes = end;
    });
  }

  private async growReserve(wanted: number): Promise<void> {
    if (this.reserveBytes >= wanted) return;
    await this.useReserve(async (file) => {
      for await (const end of allocate(file, this.reserveBytes, 0, wanted)) this.reserveBytes = end;
    });
  }

  private async shrink(name: FileName, mostBytes: number): Promise<void> {
    const cut = (file: DiskFile, bytes: number): Promise<number> => file.truncate(bytes).then(() => bytes);
    this.sizeBytes = await this.use(name, (journal) => cut(journal, Math.min(this.sizeBytes, mostBytes)));
    this.reserveBytes = await this.useReserve((reserve) => cut(reserve, Math.min(this.reserveBytes, mostBytes)));
  }

  /** The old journal becomes the reserve, but only once the new one's name is durable. */
  private async retireOld(): Promise<void> {
    const { directory, names } = this;
    if (names.length < 2) return;
    await directory.sync();
    while (names.length > 1) {
      await directory.rename(names[0] as FileName, RESERVE_NAME);
      names.shift();
    }
    await directory.sync();
  }

  private open(name: FileName | string, isNew = false): Promise<DiskFile> {
    // Check first, so that a deleted journal is reported as such and not as ENOENT.
    this.directory.requireIntact();
    return this.directory.open(name, { mode: isNew ? "create" : "update", writeThrough: true, isSoleWriter: true });
  }

  private async use<T>(name: FileName | string, action: (file: DiskFile) => Promise<T>, isNew = false): Promise<T> {
    return withFile(this.open(name, isNew), action);
  }

  private useReserve<T>(action: (reserve: DiskFile) => Promise<T>): Promise<T> {
    return this.use(RESERVE_NAME, action).catch(async (error) => {
      if (codeOf(error) !== "ENOENT") throw error;
      this.reserveBytes = 0;
      const result = await this.use(RESERVE_NAME, action, true);
      // The reserve must survive power loss, since a full disk could not make it again. In a new queue, this sync also
      // makes the first journal's name durable.
      await this.directory.sync();
      return result;
    });
  }
}

/**
 * Writes zeros from `start` up to `wanted`. On a full disk, reaching `needed` is enough. Yields their end after each
 * write, since the file keeps that length even if a later one fails.
 */
async function* allocate(file: DiskFile, start: number, needed: number, wanted: number): AsyncGenerator<number> {
  let end = start;
  for (let stride = wanted - start; stride > 0 && end < wanted; ) {
    try {
      end += await file.write(zeros(Math.min(stride, wanted - end)), end);
      yield end;
    } catch (error) {
      if (!isShortage(error) || (stride === 1 && end < needed)) throw error;
      // Some file systems write nothing if the whole write does not fit, so try a smaller one.
      stride >>= 1;
    }
  }
}

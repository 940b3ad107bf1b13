import type { DiskFile } from "../disk.js";
import { codeOf, ignore, isShortage } from "../errors.js";
import type { Directory } from "./directory.js";
import { type Change, encodeChange, PREAMBLE } from "./journal-format.js";
import { type FileName, RESERVE_NAME } from "./names.js";
import { withFile, writeFully, zeros } from "./transfer.js";

const LEAST_BYTES = 512;
const USUAL_BYTES = 128 * 2 ** 10;

/**
 * The journal on disk: two files of fixed size that swap roles at each checkpoint. Nothing is ever freed
 * or, unless the state grows, allocated; so acks can be recorded, and space won back, on a full disk.
 */
export class JournalFile {
  readonly leastBytes: number;
  sizeBytes = 0;
  private reserveBytes = 0;
  private usedBytes = 0;
  private handle: DiskFile | undefined;

  constructor(
    private readonly directory: Directory,
    segmentBytes: number,
    /** Oldest first. The newest is the journal; any other was left by an unfinished checkpoint. */
    private readonly names: FileName[],
  ) {
    this.leastBytes = Math.min(Math.max(Math.floor(segmentBytes / 4), LEAST_BYTES), USUAL_BYTES);
  }

  get diskBytes(): number {
    return this.sizeBytes + this.reserveBytes;
  }

  /** Gives false, and writes nothing, if the change does not fit. */
  async append(change: Change): Promise<boolean> {
    const name = this.names.at(-1) as FileName;
    const frame = encodeChange(change, name.salt, this.usedBytes);
    if (this.usedBytes + frame.length > this.sizeBytes) return false;
    const { directory } = this;
    this.handle ??= await directory.disk.open(directory.pathOf(name), { mode: "update", writeThrough: true });
    await writeFully(this.handle, [frame], this.usedBytes);
    this.usedBytes += frame.length;
    return true;
  }

  async checkpoint(state: Change): Promise<void> {
    const { directory } = this;
    await this.close();
    await this.retireOld();
    const name = directory.newName("journal");
    const content = Buffer.concat([PREAMBLE, encodeChange(state, name.salt, PREAMBLE.length)]);
    const wanted = Math.max(this.leastBytes, Math.ceil(1.5 * content.length));
    await this.withReserve(async (reserve) => {
      await this.resizeReserve(reserve, wanted);
      // The salt is new, so whatever the file held beyond this is as good as zeros.
      await writeFully(reserve, [content], 0);
    });
    await directory.disk.rename(directory.pathOf(RESERVE_NAME), directory.pathOf(name));
    this.names.push(name);
    this.usedBytes = content.length;
    this.sizeBytes = Math.max(this.reserveBytes, content.length);
    if (this.names.length === 1) await directory.sync();
    await this.retireOld();
    await this.withReserve((reserve) => this.resizeReserve(reserve, wanted));
  }

  async close(): Promise<void> {
    const { handle } = this;
    this.handle = undefined;
    await handle?.close().catch(ignore);
  }

  /** The old journal becomes the reserve, but only once the new one's name is durable. */
  private async retireOld(): Promise<void> {
    const { directory, names } = this;
    if (names.length < 2) return;
    await directory.sync();
    while (names.length > 1) {
      await directory.disk.rename(directory.pathOf(names[0] as FileName), directory.pathOf(RESERVE_NAME));
      names.shift();
    }
    await directory.sync();
  }

  private async withReserve(use: (reserve: DiskFile) => Promise<void>): Promise<void> {
    const { disk } = this.directory;
    const path = this.directory.pathOf(RESERVE_NAME);
    await withFile(disk, path, { mode: "update", writeThrough: true }, use).catch(async (error) => {
      if (codeOf(error) !== "ENOENT") throw error;
      await withFile(disk, path, { mode: "create", writeThrough: true }, use);
      // A reserve that power loss took could not be made again on a full disk.
      await this.directory.sync();
    });
  }

  /** Growing is best effort: on a full disk, the room that is there must do. */
  private async resizeReserve(reserve: DiskFile, wanted: number): Promise<void> {
    const size = await reserve.size();
    try {
      if (size > wanted) await reserve.truncate(wanted);
      else await writeFully(reserve, zeros(wanted - size), size);
      this.reserveBytes = wanted;
    } catch (error) {
      if (!isShortage(error)) throw error;
      this.reserveBytes = await reserve.size();
    }
  }
}

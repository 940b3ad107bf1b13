import { asQueueError, ignore } from "../../errors.js";
import type { Directory } from "../../files/directory.js";
import type { Spares } from "../../files/spares.js";
import type { BlockFile } from "../blocks/block-file.js";
import type { Journal } from "../journal/journal.js";
import type { Layout } from "../layout.js";
import { PADDED_SHARE, Padding } from "./padding.js";

// Each telling goes over all that is staged, and by this size the disk has as much as it can start on.
const MOST_AHEAD_BYTES = 8 * 2 ** 20;

/** Where the log ends on disk: the newest file that the journal lists, and the only one that may be longer than it says. */
export class LogEnd {
  file: BlockFile | undefined;
  /** Set while the file may end in a part of a write that was withdrawn. */
  needsCut = false;
  /** The cut in flight, which a write must wait for. It never rejects. */
  cutting: Promise<void> | undefined;
  private readonly padding: Padding;

  constructor(
    private readonly directory: Directory,
    private readonly journal: Journal,
    private readonly spares: Spares,
    private readonly layout: Layout,
  ) {
    this.padding = new Padding(layout);
  }

  /** Whether the file is a reused one with much still to overwrite. */
  get hasLongTail(): boolean {
    const { file } = this;
    return file !== undefined && file.sizeBytes - file.bytes > this.layout.segmentBytes * PADDED_SHARE;
  }

  /** The file, while an open would look in it past the length that the journal gives. */
  get openEnded(): BlockFile | undefined {
    const { file } = this;
    return file !== undefined && !file.discarded && this.journal.isOpenEnded(file.name) ? file : undefined;
  }

  /** Cuts the file to its content. No write may be in flight. */
  async trim(): Promise<void> {
    const file = this.openEnded;
    this.padding.reset();
    if (file === undefined || (file.sizeBytes === file.bytes && !this.needsCut)) return;
    const cut = file.cutPadding();
    this.cutting = cut.catch(ignore);
    try {
      await cut;
      this.needsCut = false;
    } catch (error) {
      throw this.directory.failures.failedToPersist(error);
    } finally {
      this.cutting = undefined;
    }
  }

  /** A file is listed before it holds anything, so that its loss cannot go unnoticed. `prove` vouches for the last one. */
  async moveTo(file: BlockFile, prove: () => void): Promise<void> {
    await file.use(() => this.directory.sync());
    await this.trim();
    prove();
    await this.journal.listNewLog(file.name, file.firstId);
    await this.spares.reuseAs(file);
    // A handle that has written may stand for three descriptors.
    if (this.file !== undefined) this.directory.closeIfIdle(this.file);
    this.file = file;
    this.needsCut = false;
  }

  /** Lets the disk start on a large group while the rest of it is copied. No write may be in flight. */
  writeAhead(file: BlockFile): void {
    const isBusy = this.needsCut || this.cutting !== undefined;
    if (isBusy || file !== this.file || this.directory.failures.fatal !== undefined) return;
    if (file.pendingBytes > MOST_AHEAD_BYTES) return;
    file.proveWritten();
    try {
      file.writeAhead();
    } catch {
      // Confirming has stopped, which the group's write will find.
    }
  }

  /** Writes the file's pending bytes. */
  write(file: BlockFile, mayPad: boolean): Promise<void> {
    file.proveWritten();
    const padding = mayPad ? this.padding.for(file, this.directory.diskBytes + this.journal.diskBytes) : 0;
    return file.writePending(padding).catch((error) => {
      // Some file systems take no part of a write that does not fit, so it may have been the padding that did not.
      if (padding === 0 || asQueueError(error).code !== "FULL") throw error;
      return file.writePending();
    });
  }
}

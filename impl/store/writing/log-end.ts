import { asQueueError, ignore } from "../../errors.js";
import type { Directory } from "../../files/directory.js";
import type { Spares } from "../../files/spares.js";
import type { BlockFile } from "../blocks/block-file.js";
import type { Journal } from "../journal/journal.js";
import type { Layout } from "../layout.js";
import { PADDED_SHARE, Padding } from "./padding.js";

// Each write-ahead call walks all staged data, so stop at this size, when the disk has enough to work on.
const MOST_AHEAD_BYTES = 8 * 2 ** 20;

/** The end of the log on disk: the newest listed file, and the only one that may be longer than the journal says. */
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

  /** Whether the file is a reused spare with much old content still to overwrite. */
  get hasLongTail(): boolean {
    const { file } = this;
    return file !== undefined && file.sizeBytes - file.bytes > this.layout.segmentBytes * PADDED_SHARE;
  }

  /** The file, as long as an open would read it past the length that the journal records. */
  get openEnded(): BlockFile | undefined {
    const { file } = this;
    return file !== undefined && !file.discarded && this.journal.isOpenEnded(file.name) ? file : undefined;
  }

  /** Cuts the file to its content. No write may be in flight. */
  async trim(): Promise<void> {
    const file = this.openEnded;
    this.padding.reset();
    file?.requireWhole();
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

  /**
   * Makes `file` the end of the log. The journal lists it while it is empty, so that an open would notice its loss.
   * `prove` records the final length of the previous file.
   */
  async moveTo(file: BlockFile, prove: () => void): Promise<void> {
    await file.use(() => this.directory.sync());
    await this.trim();
    prove();
    await this.journal.listNewLog(file.name, file.firstId);
    await this.spares.reuseAs(file);
    // Close the previous file now: with its direct writers, it may hold three descriptors.
    if (this.file !== undefined) this.directory.closeIfIdle(this.file);
    this.file = file;
    this.needsCut = false;
  }

  /** Starts writing a large group while the rest of it is still being copied. No write may be in flight. */
  writeAhead(file: BlockFile): void {
    const isBusy = this.needsCut || this.cutting !== undefined;
    if (isBusy || file !== this.file || this.directory.failures.fatal !== undefined) return;
    if (file.pendingBytes > MOST_AHEAD_BYTES) return;
    file.proveWritten();
    try {
      file.writeAhead();
    } catch {
      // The failure is recorded as fatal, and the group's write will report it.
    }
  }

  /** Writes the file's pending bytes. */
  write(file: BlockFile, mayPad: boolean): Promise<void> {
    file.proveWritten();
    const padding = mayPad ? this.padding.next(file, this.directory.diskBytes + this.journal.diskBytes) : 0;
    return file.writePending(padding).catch((error) => {
      // Some file systems write nothing if the whole write does not fit, so retry without the padding.
      if (padding === 0 || asQueueError(error).code !== "FULL") throw error;
      return file.writePending();
    });
  }
}

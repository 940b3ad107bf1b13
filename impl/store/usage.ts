import { COSTS } from "../costs.js";
import { SMALL_QUEUE_BYTES } from "./layout.js";
import type { Recovered } from "./recovered.js";

/** How much disk and RAM a store takes. */
export class Usage {
  readonly #own: Recovered;

  constructor(recovered: Recovered) {
    this.#own = recovered;
  }

  /** How many files hold bodies or index pages. */
  get files(): number {
    return this.#own.directory.files.size;
  }

  /** The RAM for files, and for the gaps and marks that the open found. */
  get memoryBytes(): number {
    const { liveness, marks } = this.#own;
    const foundBytes = liveness.goneAtOpen.count * COSTS.gapBytes + marks.atOpen.size * COSTS.markBytes;
    return this.files * COSTS.fileBytes + foundBytes;
  }

  get pendingBytes(): number {
    const { directory, log, spill } = this.#own;
    return directory.pendingBytes + log.writer.openBytes + spill.openBytes;
  }

  get diskBytes(): number {
    const { directory, journal, log, spill } = this.#own;
    return directory.diskBytes + journal.diskBytes + log.writer.openBytes + spill.openBytes;
  }

  /** The most that `diskBytes` can be after `bytes` more are appended. */
  diskBytesWith(bytes: number): number {
    const { journal, segments } = this.#own;
    const widens = !journal.isWide && segments.bytes + bytes > SMALL_QUEUE_BYTES;
    return this.diskBytes + bytes + (widens ? journal.wideningBytes : 0);
  }
}

import { bytesToPageEnd } from "../../files/transfer.js";
import type { BlockFile } from "../blocks/block-file.js";
import type { Layout } from "../layout.js";

const FIRST_BYTES = 4 * 2 ** 10;
const USUAL_BYTES = 256 * 2 ** 10;
const GROWTH = 8;
const PADDED_WRITES = 16;
const MOST_PADDED_WRITE_BYTES = 48 * 2 ** 10;
/** The largest share of a segment that padding may take. */
export const PADDED_SHARE: number = 1 / 8;

/**
 * Small writes to the log add zeros after their data, so that the next writes overwrite and need not sync a new length.
 * Every write is also padded to the end of a page, as direct I/O requires.
 */
export class Padding {
  private leastBytes = FIRST_BYTES;

  constructor(private readonly layout: Layout) {}

  /** Starts small again, since padding is wasted on a queue that is seldom written to. */
  reset(): void {
    this.leastBytes = FIRST_BYTES;
  }

  /** The zeros to write after the file's pending bytes. */
  next(file: BlockFile, diskBytes: number): number {
    const { segmentBytes, diskLimit } = this.layout;
    const most = Math.floor(Math.min(segmentBytes * PADDED_SHARE, Math.max(diskLimit - diskBytes, 0) / 2));
    const ahead = Math.max(0, Math.min(this.aheadOf(file), most, segmentBytes - file.bytes));
    const paged = ahead + bytesToPageEnd(file.bytes + ahead);
    return paged <= most ? paged : ahead;
  }

  private aheadOf(file: BlockFile): number {
    const grows = file.bytes === file.sizeBytes;
    if (!grows || file.writer === undefined || file.pendingBytes > MOST_PADDED_WRITE_BYTES) return 0;
    const wanted = Math.max(this.leastBytes, Math.min(PADDED_WRITES * file.pendingBytes, USUAL_BYTES));
    this.leastBytes = Math.min(GROWTH * this.leastBytes, USUAL_BYTES);
    return wanted;
  }
}

import { bytesToPageEnd } from "../../files/transfer.js";
import type { BlockFile } from "../blocks/block-file.js";
import type { Layout } from "../layout.js";

const FIRST_BYTES = 4 * 2 ** 10;
const USUAL_BYTES = 256 * 2 ** 10;
const GROWTH = 8;
const PADDED_WRITES = 16;
const MOST_PADDED_WRITE_BYTES = 48 * 2 ** 10;
/** The most of a segment that lies past its content, unless the file is reused. */
export const PADDED_SHARE: number = 1 / 8;

/**
 * Overwriting needs no sync of the file's length, so small writes to the log lay zeros ahead of themselves.
 * And every write goes on to the end of a page, which lets a disk take it directly.
 */
export class Padding {
  private leastBytes = FIRST_BYTES;

  constructor(private readonly layout: Layout) {}

  /** A queue that is seldom written to would only have to cut much padding off again. */
  reset(): void {
    this.leastBytes = FIRST_BYTES;
  }

  /** The zeros to write after the file's pending bytes. */
  for(file: BlockFile, diskBytes: number): number {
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

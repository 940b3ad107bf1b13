import type { BlockFile } from "../blocks/block-file.js";
import type { Layout } from "../layout.js";

const FIRST_BYTES = 4 * 2 ** 10;
const USUAL_BYTES = 256 * 2 ** 10;
const GROWTH = 8;
const PADDED_WRITES = 12;
const MOST_PADDED_WRITE_BYTES = 96 * 2 ** 10;

/** Overwriting needs no sync of the file's length, so small writes to the log lay zeros ahead of themselves. */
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
    const grows = file.bytes === file.sizeBytes;
    if (!grows || file.writer === undefined || file.pendingBytes > MOST_PADDED_WRITE_BYTES) return 0;
    const wanted = Math.max(this.leastBytes, PADDED_WRITES * file.pendingBytes);
    this.leastBytes = Math.min(GROWTH * this.leastBytes, USUAL_BYTES);
    const room = Math.min(segmentBytes - file.bytes, Math.max(diskLimit - diskBytes, 0) / 2);
    return Math.floor(Math.min(wanted, segmentBytes / 8, room));
  }
}

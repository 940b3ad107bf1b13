import { fstatSync, readlinkSync, readSync } from "node:fs";
import { basename } from "node:path";
import { PAGE_BYTES } from "./disk.js";

const BYTE = Buffer.alloc(1);

/**
 * Tells that an open file is where it was, without a `stat`. Since Linux 6.13 a `stat` makes the next write update the
 * file's times, which can cost that write a second trip to the disk.
 */
export class Place {
  private readonly link: string;
  private target: string | undefined;
  private sizeBytes = 0;
  /** If so, reading there would go to the disk. */
  private hasWrittenEnd = false;

  constructor(
    private readonly fd: number,
    path: string,
  ) {
    this.link = `/proc/self/fd/${fd}`;
    try {
      const target = readlinkSync(this.link);
      this.sizeBytes = fstatSync(fd).size;
      if (basename(target) === basename(path)) this.target = target;
    } catch {
      // Without /proc, nothing is sure.
    }
  }

  noteWrite(endPosition: number): void {
    this.hasWrittenEnd = endPosition > this.sizeBytes - PAGE_BYTES;
    this.sizeBytes = Math.max(this.sizeBytes, endPosition);
  }

  noteSize(bytes: number): void {
    this.sizeBytes = bytes;
  }

  /** The link follows a file that is moved, and says so of one that is deleted or replaced. */
  isSure(leastBytes: number): boolean {
    if (this.target === undefined || this.hasWrittenEnd || this.sizeBytes < Math.max(leastBytes, 1)) return false;
    try {
      return readSync(this.fd, BYTE, 0, 1, this.sizeBytes - 1) === 1 && readlinkSync(this.link) === this.target;
    } catch {
      return false;
    }
  }
}

import * as fs from "node:fs";
import { PAGE_BYTES } from "./disk.js";

/** A copy of the page where a file's last direct write ended. The next usually starts in it, so this saves a read. */
export class Edge {
  private bytes: Buffer | undefined;
  private position = -1;

  constructor(readonly usualFd: number) {}

  /** Whether a write at this position needs no read first. */
  covers(position: number): boolean {
    const lead = position % PAGE_BYTES;
    return lead === 0 || position - lead === this.position;
  }

  /** Any other page is read through the page cache, which has it if an ordinary write was the last. */
  copyTo(stage: Buffer, page: number): void {
    if (page === this.position) stage.set(this.bytes as Buffer);
    else stage.fill(0, fs.readSync(this.usualFd, stage, 0, PAGE_BYTES, page), PAGE_BYTES);
  }

  keep(page: Uint8Array, position: number): void {
    this.bytes ??= Buffer.allocUnsafeSlow(PAGE_BYTES);
    this.bytes.set(page);
    this.position = position;
  }

  /** Call when the file is changed in any other way. */
  forget(): void {
    this.position = -1;
  }
}

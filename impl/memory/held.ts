import { type Block, recordBytes } from "../storage/block.js";

// A short string takes a tenth of the heap that a `Buffer` of its own does.
const MOST_STRING_BYTES = 1024;

/** A message that has been delivered, and is either unacked or returned. */
export class Held {
  state: "unacked" | "returned" | "gone" = "unacked";
  attempts = 1;
  block: Block | undefined = undefined;
  /** The queue's own copy, since a consumer may overwrite the one that it was given. */
  body: string | Buffer | undefined = undefined;

  constructor(
    readonly id: number,
    readonly size: number,
    readonly persistent: boolean,
    readonly indexed: boolean,
    block: Block | undefined,
  ) {
    this.moveTo(block);
  }

  /** Keeps each file's count of the bytes that are still needed in it. */
  moveTo(block: Block | undefined): void {
    if (this.block !== undefined) this.block.file.heldBytes -= recordBytes(this.size);
    if (block !== undefined) block.file.heldBytes += recordBytes(this.size);
    this.block = block;
  }

  keepBody(source: Buffer, start: number): void {
    if (this.size <= MOST_STRING_BYTES) this.body = source.toString("latin1", start, start + this.size);
    else {
      this.body = Buffer.allocUnsafeSlow(this.size);
      source.copy(this.body, 0, start, start + this.size);
    }
  }

  copyBody(): Buffer {
    return typeof this.body === "string" ? Buffer.from(this.body, "latin1") : Buffer.from(this.body as Buffer);
  }
}

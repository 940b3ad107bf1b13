import { type Block, recordBytes } from "../format/records.js";
import { Chunk } from "../files/chunks.js";

// A short string takes a tenth of the heap that a `Buffer` of its own does.
const MOST_STRING_BYTES = 1024;

/** A message that has been delivered, and is either unacked or returned. */
export class Held {
  state: "unacked" | "returned" | "gone" = "unacked";
  attempts = 1;
  block: Block | undefined = undefined;
  /** Apart from the one that the consumer was given, and may overwrite. In a chunk, it begins at `start`. */
  body: string | Buffer | Chunk | undefined = undefined;
  start = 0;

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

  /** Gives the body memory of its own, in place of its chunk. */
  leave({ bytes }: Chunk): void {
    const { start, size } = this;
    if (size <= MOST_STRING_BYTES) this.body = bytes.toString("latin1", start, start + size);
    else {
      this.body = Buffer.allocUnsafeSlow(size);
      bytes.copy(this.body, 0, start, start + size);
    }
  }

  copyBody(): Buffer {
    const { body, start, size } = this;
    if (typeof body === "string") return Buffer.from(body, "latin1");
    return Buffer.from(body instanceof Chunk ? body.bytes.subarray(start, start + size) : (body as Buffer));
  }
}

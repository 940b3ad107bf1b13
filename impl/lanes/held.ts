import { Chunk } from "../files/chunks.js";
import { allocate, type Block, copyOf, Taken } from "../store/index.js";

// A short string takes a tenth of the heap that a `Buffer` of its own does.
const MOST_STRING_BYTES = 1024;

/** A message that has been delivered, and is either unacked or returned. */
export class Held extends Taken {
  attempts = 1;
  /** Apart from the one that the consumer was given, and may overwrite. In a chunk, it begins at `start`. */
  body: string | Buffer | Chunk | undefined = undefined;
  start = 0;

  constructor(
    id: number,
    size: number,
    persistent: boolean,
    readonly indexed: boolean,
    block: Block | undefined,
  ) {
    super(id, size, persistent, block);
  }

  get isInRam(): boolean {
    return this.body !== undefined;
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
    if (typeof body !== "string")
      return body instanceof Chunk ? copyOf(body.bytes, start, start + size) : copyOf(body as Buffer);
    const copy = allocate(size, false);
    copy.write(body, "latin1");
    return copy;
  }
}

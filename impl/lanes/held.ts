import { Chunk } from "../files/chunks.js";
import type { Stamp } from "../format/stamp.js";
import { allocate, type Block, copyOf, Taken } from "../store/index.js";

// A short string takes a tenth of the heap that a `Buffer` of its own does.
const MOST_STRING_BYTES = 1024;

/** A message outside the five lanes, with its body if that is in RAM. */
export class Held extends Taken {
  /** The queue's own copy, since a consumer may overwrite the one it was given. In a chunk, it begins at `start`. */
  body: string | Buffer | Chunk | undefined = undefined;
  start = 0;

  constructor(
    id: number,
    size: number,
    stamp: Stamp,
    persistent: boolean,
    readonly indexed: boolean,
    block: Block | undefined,
  ) {
    super(id, size, stamp, persistent, block);
  }

  get isInRam(): boolean {
    return this.body !== undefined;
  }

  /** Copies the body out of its chunk. */
  leave({ bytes }: Chunk): void {
    const { start, size } = this;
    if (size <= MOST_STRING_BYTES) this.body = bytes.toString("latin1", start, start + size);
    else {
      this.body = Buffer.allocUnsafeSlow(size);
      bytes.copy(this.body, 0, start, start + size);
    }
  }

  /** The body must be in RAM, or empty. */
  copyBody(): Buffer {
    const { body, start, size } = this;
    if (body === undefined) return Buffer.alloc(0);
    if (typeof body !== "string") return body instanceof Chunk ? copyOf(body.bytes, start, start + size) : copyOf(body);
    const copy = allocate(size, false);
    copy.write(body, "latin1");
    return copy;
  }
}

import { COSTS } from "../../costs.js";
import type { Chunk } from "../../files/chunks.js";
import { PREFIX_BYTES } from "../../format/records.js";
import type { Block } from "./block.js";

export const RUN_BYTES: number = COSTS.entryBytes - PREFIX_BYTES;

/** Stands for the size of a body that is not empty, and has not been read yet. */
export const UNKNOWN_SIZE = -1;

/**
 * Ready messages with consecutive ids, in one state and one place: the unit of the lanes and the index.
 * Off RAM, a run lies in one block and one index page, and its bodies are all empty or all not.
 */
export class Run {
  /** Alphas only: the records are `chunk.bytes[start, end)`. */
  chunk: Chunk | undefined = undefined;
  start = 0;
  end = 0;

  constructor(
    public id: number,
    public count: number,
    /** The size of the first body. */
    public headSize: number,
    readonly persistent: boolean,
    /** Whether the index entry is on disk, which tells a gamma from a beta. */
    readonly indexed: boolean,
    /** Where the bodies are on disk. A transient alpha has no block. */
    readonly block: Block | undefined,
  ) {}

  get endId(): number {
    return this.id + this.count;
  }
}

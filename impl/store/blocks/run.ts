import { COSTS } from "../../costs.js";
import type { Chunk } from "../../files/chunks.js";
import { UNKNOWN_SIZE } from "../../format/frame.js";
import type { IdRanges } from "../../format/id-ranges.js";
import { PREFIX_BYTES } from "../../format/records.js";
import type { Stamp } from "../../format/stamp.js";
import type { Block } from "./block.js";

export const RUN_BYTES: number = COSTS.entryBytes - PREFIX_BYTES;

/** Gives the runs that stand for a paged-out run after a compaction: itself, if it was not copied. */
export type Move = (run: Run) => Run[];

/**
 * Ready messages with consecutive ids and one stamp, in one state and one place: the unit of the lanes and the index. A
 * paged-out run lies in one block and one index page, and its bodies are all empty or all non-empty.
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
    readonly stamp: Stamp,
    readonly persistent: boolean,
    /** Whether the index entry is on disk, which tells a gamma from a beta. */
    readonly indexed: boolean,
    /** Where the bodies are on disk. A transient alpha has no block. */
    readonly block: Block | undefined,
  ) {}

  get endId(): number {
    return this.id + this.count;
  }

  /** The messages from `id` up to `endId`, of a run on disk. `block` is given if they have been copied there. */
  part(id: number, endId: number, block: Block | undefined = this.block): Run {
    const headSize = id === this.id || this.headSize === 0 ? this.headSize : UNKNOWN_SIZE;
    return new Run(id, endId - id, headSize, this.stamp, this.persistent, this.indexed, block);
  }

  /** The parts of a run on disk that lie between the ids of `holes`. */
  without(holes: IdRanges): Run[] {
    const parts: Run[] = [];
    holes.eachOutside(this.id, this.endId, (id, endId) => parts.push(this.part(id, endId)));
    return parts;
  }

  /** The parts of a run on disk whose ids are kept. */
  only(isKept: (id: number) => boolean): Run[] {
    const parts: Run[] = [];
    for (let id = this.id; id < this.endId; id++) {
      if (!isKept(id)) continue;
      const last = parts.at(-1);
      if (last?.endId === id) last.count++;
      else parts.push(this.part(id, id + 1));
    }
    return parts;
  }
}

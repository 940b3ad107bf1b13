import type { Chunk } from "../../files/chunks.js";
import type { BlockFile } from "./block-file.js";

/** One read of neighbouring blocks. */
export interface Load {
  readonly blocks: readonly Block[];
  readonly bytes: number;
  /** One above the highest id that needs this read. */
  readonly endId: number;
  /** Holds the blocks that have no buffer of their own. */
  readonly chunk: Chunk;
  done: Promise<void>;
  /** The file offset at which the read ended. Unset while it is in flight. */
  foundEnd: number | undefined;
}

/** Where a block that is being read ahead lies in RAM. */
export interface Cached {
  readonly load: Load;
  readonly bytes: Buffer;
  readonly start: number;
  /** Whether `bytes` are for this block alone, and will not be reused. */
  readonly isOwn: boolean;
}

/** Where some neighbouring messages lie in a file. */
export class Block {
  cached: Cached | undefined = undefined;

  constructor(
    readonly file: BlockFile,
    readonly offset: number,
    /** 0 while the block still takes records. */
    public length = 0,
  ) {}

  /** Closes the block to further records, so that it can be read or indexed. */
  seal(): this {
    if (this.length === 0) this.file.writer?.seal();
    return this;
  }
}

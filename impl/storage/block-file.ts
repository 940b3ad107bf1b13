import type { BlockWriter } from "./block-writer.js";
import { DataFile } from "./data-file.js";
import type { Directory } from "./directory.js";
import { markProof } from "./frame.js";
import type { FileRecord } from "./journal-format.js";
import { type FileName, formatName, parseName } from "./names.js";

/** A file of blocks: a segment of the log, or a spill of transient bodies. */
export class BlockFile extends DataFile {
  firstId = Number.POSITIVE_INFINITY;
  /** One above the highest id. */
  endId = 0;
  /** What its unacked and returned messages take. Once no ready message is left in it, nothing else is live. */
  heldBytes = 0;
  /** Set while the file takes new blocks. */
  writer: BlockWriter | undefined;
  /** Compaction leaves a damaged file as it is, for `varq repair`. */
  damaged = false;
  /** Tries at compacting it that met an I/O error. */
  failedCopies = 0;

  static listed(directory: Directory, [name, firstId, endId, bytes]: FileRecord): BlockFile {
    const file = new BlockFile(directory, parseName(name) as FileName, bytes);
    file.firstId = firstId;
    file.endId = endId;
    return file;
  }

  /** Vouches for the bytes written so far, so they must be durable. */
  record(): FileRecord {
    return [formatName(this.name), this.firstId, this.endId, this.writtenBytes];
  }

  /** Makes the first pending block a proof. Right only in a file whose every write is durable. */
  proveWritten(): void {
    const first = this.pending[0];
    if (first !== undefined) markProof(first.chunk.bytes, first.start, this.name.salt);
  }
}

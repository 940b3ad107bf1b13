import { codeOf, QueueError } from "../../errors.js";
import type { BlockWriter } from "./block-writer.js";
import { DataFile } from "../../files/data-file.js";
import type { Directory } from "../../files/directory.js";
import { markProof } from "../../format/frame.js";
import type { FileRecord } from "../../format/journal.js";
import { type FileName, formatName, parseName } from "../../format/names.js";
import type { FrameSource } from "../../files/scan.js";

const MOST_FAILED_COPIES = 3;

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
  private failedCopies = 0;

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

  /** For compaction, which must give up on a bad sector, or every pass would end there. */
  asCopySource(): FrameSource {
    const read: FrameSource["read"] = (buffers, offset) =>
      this.read(buffers, offset).catch((cause) => {
        if (codeOf(cause) === "EIO" && ++this.failedCopies === MOST_FAILED_COPIES) this.giveUp(cause);
        throw cause;
      });
    return { name: this.name, read };
  }

  /** Makes the first pending block a proof. Right only in a file whose every write is durable. */
  proveWritten(): void {
    const first = this.pending[0];
    if (first !== undefined) markProof(first.chunk.bytes, first.start, this.name.salt);
  }

  private giveUp(cause: unknown): void {
    this.damaged = true;
    const what = `${formatName(this.name)} cannot be read (${cause}), so its space is not given back`;
    const advice = "Ack the unacked messages before closing, since an open may fail on this file.";
    this.directory.health.report(new QueueError("IO", `${what}. ${advice}`, { cause }));
  }
}

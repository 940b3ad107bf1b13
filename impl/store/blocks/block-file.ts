import { codeOf, QueueError } from "../../errors.js";
import { DataFile } from "../../files/data-file.js";
import type { Directory } from "../../files/directory.js";
import type { FrameSource } from "../../files/scan.js";
import type { FileRecord } from "../../format/change.js";
import { markProof } from "../../format/frame.js";
import { type FileName, formatName, parseName } from "../../format/names.js";

const MOST_FAILED_COPIES = 3;

/** What a file needs of the writer that is filling it. */
export interface Filler {
  seal(): void;
  leaveFile(): void;
}

/** A file of blocks: a segment of the log, or a spill of transient bodies. */
export class BlockFile extends DataFile {
  firstId = Number.POSITIVE_INFINITY;
  /** One above the highest id. */
  endId = 0;
  /** What its unacked and returned messages take. Once no ready message is left in it, nothing else is live. */
  heldBytes = 0;
  /** Set while the file takes new blocks. */
  writer: Filler | undefined;
  /** Compaction leaves a damaged file as it is, for `varq repair`. */
  damaged = false;
  private failedCopies = 0;

  static listed(directory: Directory, [name, firstId, endId, bytes, sizeBytes]: FileRecord): BlockFile {
    const file = new BlockFile(directory, parseName(name) as FileName, bytes);
    file.found(bytes, sizeBytes);
    file.firstId = firstId;
    file.endId = endId;
    return file;
  }

  /** Vouches for the bytes written so far, so they must be durable. */
  record(): FileRecord {
    return [formatName(this.name), this.firstId, this.endId, this.writtenBytes];
  }

  /** For a file that has yet to be cut to its content. */
  recordWithSize(): FileRecord {
    return [...this.record(), this.sizeBytes];
  }

  /** Ends the content at `bytes`, which are written, and before which no id is `endId` or more. */
  endAt(bytes: number, endId: number): void {
    this.shorten(bytes);
    this.endId = Math.max(this.firstId, Math.min(this.endId, endId));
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
    const { first } = this.staged;
    if (first !== undefined) markProof(first.chunk.bytes, first.start, this.name.salt);
  }

  private giveUp(cause: unknown): void {
    this.damaged = true;
    const what = `${formatName(this.name)} cannot be read (${cause}), so its space is not given back`;
    const advice = "Ack the unacked messages before closing, since an open may fail on this file.";
    this.directory.failures.report(new QueueError("IO", `${what}. ${advice}`, { cause }));
  }
}

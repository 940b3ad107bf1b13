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
  /** The bytes of its held messages. Once no message in the lanes is left in it, these are all of its live bytes. */
  heldBytes = 0;
  /**
   * Its live bytes as the open, or a compaction since, counted them. Every file that ends by the last id that the open
   * found gone has this set for as long as it has a message in the lanes, or it would be deleted as empty.
   */
  measuredBytes: number | undefined = undefined;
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

  /** Valid only for a file that has left the lanes, or has been measured. */
  get liveBytes(): number {
    return this.measuredBytes ?? this.heldBytes;
  }

  /** The file's entry in the journal. It states that the written bytes are durable, so they must be. */
  record(): FileRecord {
    return [formatName(this.name), this.firstId, this.endId, this.writtenBytes];
  }

  /** Like `record`, plus the size on disk, for a file that is still longer than its content. */
  recordWithSize(): FileRecord {
    return [...this.record(), this.sizeBytes];
  }

  /** Cuts the content to `bytes`, which must be written already and hold only ids below `endId`. */
  endAt(bytes: number, endId: number): void {
    this.shorten(bytes);
    this.endId = Math.max(this.firstId, Math.min(this.endId, endId));
  }

  /** A reader for compaction. Repeated I/O errors mark the file damaged, or a bad sector would stop every pass. */
  asCopySource(): FrameSource {
    const read: FrameSource["read"] = (buffers, offset) =>
      this.read(buffers, offset).catch((cause) => {
        if (codeOf(cause) === "EIO" && ++this.failedCopies === MOST_FAILED_COPIES) this.giveUp(cause);
        throw cause;
      });
    return { name: this.name, read };
  }

  /** Flags the first pending block as a proof. Valid only in a file whose every write is durable. */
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

/** Decides which files are worth compacting. Valid only for files whose `liveBytes` are known. */
import type { BlockFile } from "../blocks/block-file.js";
import type { Shelf } from "../blocks/shelf.js";

/** A file with less than this share of live bytes is sparse. */
const DENSE_SHARE = 0.6;
// The disk promise allows twice the live records, plus 4 segments. The rest is for what a flush has yet to write.
const ALLOWED_SEGMENTS = 3.5;

/** Whether files of this size might break the disk promise. No message from `reachedId` on has gone. */
export function isNearDiskBound(diskBytes: number, segments: Shelf, reachedId: number): boolean {
  let allowed = ALLOWED_SEGMENTS * segments.fileBytes;
  for (const file of segments.files) {
    if (diskBytes <= allowed) break;
    allowed += 2 * (file.firstId >= reachedId ? file.writtenBytes : file.heldBytes);
  }
  return diskBytes > allowed;
}

export function isSparse(file: BlockFile): boolean {
  return file.liveBytes === 0 || excessBytes(file) > 0;
}

/** The bytes by which the file is too large for its live messages. 0 if it is dense, or cannot be compacted now. */
export function wastedBytes(file: BlockFile): number {
  return isSettled(file) ? excessBytes(file) : 0;
}

/** Whether these files of a shelf waste more than `tolerance` whole files. */
export function isWasteful(files: readonly BlockFile[], { fileBytes }: Shelf, tolerance: number): boolean {
  return files.reduce((sum, file) => sum + wastedBytes(file), 0) > tolerance * fileBytes;
}

/** The files before the first that would make more than `most` wasteful ones. */
export function withMostWasteful(files: readonly BlockFile[], most: number): readonly BlockFile[] {
  const next = files.filter((file) => wastedBytes(file) > 0)[most];
  return next === undefined ? files : files.slice(0, files.indexOf(next));
}

/**
 * Groups of adjacent files to compact together. Small files are included, or each long-unacked message would end up in
 * a file of its own.
 */
export function sparseGroups(files: readonly BlockFile[], fileBytes: number): BlockFile[][] {
  const all: BlockFile[][] = [[]];
  let liveBytes = 0;
  for (const file of files) {
    const joins = isSettled(file) && (excessBytes(file) > 0 || file.sizeBytes < fileBytes / 4);
    if (!joins || liveBytes + file.liveBytes > fileBytes) {
      all.push([]);
      liveBytes = 0;
    }
    if (!joins) continue;
    all.at(-1)?.push(file);
    liveBytes += file.liveBytes;
  }
  return all.filter((group) => group.some((file) => excessBytes(file) > 0));
}

function isSettled(file: BlockFile): boolean {
  return file.writer === undefined && file.pendingBytes === 0 && !file.damaged;
}

function excessBytes(file: BlockFile): number {
  return Math.max(0, file.sizeBytes - file.liveBytes / DENSE_SHARE);
}

import { corrupt } from "../../errors.js";
import { findHeader, isProvenAfter, walkFrames } from "../../files/scan.js";
import { writeFully } from "../../files/transfer.js";
import { type FileRecord, listsMessages } from "../../format/change.js";
import { HEADER_BYTES, type Header, readHeader, unflipHeader } from "../../format/frame.js";
import { formatName } from "../../format/names.js";
import type { Finding, LostIds } from "../../types.js";
import type { BlockFile } from "../blocks/block-file.js";

const REWRITE_BYTES = 2 ** 20;

export interface Tail {
  /** The offset from which the file may not be durable. */
  readonly proven: number;
  /** Empty unless the file ends in a torn write, or in damage that looks like one. */
  readonly torn: Finding[];
  /** The ids that could still be read in the torn write. */
  readonly cutOff: LostIds[];
}

/**
 * Finds where the newest log really ends, past the length that the journal records, and sets its `bytes` and `endId`.
 * Changes nothing on disk. An index is listed only once its messages are durable, so `records` may show that what looks
 * like a torn write is damage.
 */
export async function findTail(file: BlockFile, records: Iterable<FileRecord>): Promise<Tail> {
  const size = await file.use((handle) => handle.size());
  const name = formatName(file.name);
  let proven = file.bytes;
  if (size < proven) throw corrupt(`${name} is cut short at byte ${size}, which hides what messages it held`);
  file.found(size);
  let endId = file.endId;
  const prove = (offset: number): void => {
    proven = offset;
    file.endId = endId;
  };
  const stop = await walkFrames(file, {
    from: proven,
    to: size,
    visit(header): boolean {
      if (header.proof) prove(header.offset);
      endId = header.firstId + header.count;
      return true;
    },
  });
  if (await isProvenAfter(file, stop, size)) {
    throw corrupt(`${name} is damaged at byte ${stop}, which hides what messages it holds`);
  }
  // A proof's header is valid evidence even if the crash cut its frame short.
  if (await findHeader(file, stop, Math.min(size, stop + HEADER_BYTES), (header) => header.proof)) prove(stop);

  const end = await walkFrames(file, {
    from: proven,
    to: stop,
    content: true,
    visit(header, frame): boolean {
      if (frame !== undefined) file.endId = header.firstId + header.count;
      return frame !== undefined;
    },
  });
  if ([...records].some((record) => !listsMessages(record) && record[2] > file.endId)) {
    throw corrupt(`${name} is damaged at byte ${end}, which hides what messages it holds`);
  }
  const cutOff = await idsPast(file, end, size);
  file.found(end, size);
  const ids = `${cutOff[0]?.first} to ${cutOff.at(-1)?.last}`;
  const problem = `ends in a torn write at byte ${end}, which is cut off with its messages, from about ${ids}`;
  return { proven, torn: cutOff.length > 0 ? [{ file: name, problem }] : [], cutOff };
}

async function idsPast(file: BlockFile, offset: number, size: number): Promise<LostIds[]> {
  const start = Buffer.alloc(HEADER_BYTES);
  await file.read([start], offset);
  unflipHeader(start, 0, file.name.salt);
  const ranges: { first: number; last: number; exact: true }[] = [];
  const note = ({ firstId, count }: Header): false => {
    const previous = ranges.at(-1);
    if (previous?.last === firstId - 1) previous.last += count;
    else if (firstId > (previous?.last ?? -1)) ranges.push({ first: firstId, last: firstId + count - 1, exact: true });
    return false;
  };
  const first = readHeader(start, 0, file.name.salt, offset);
  if (first !== undefined) note(first);
  await findHeader(file, offset + 1, size, note);
  return ranges;
}

/** Makes the tail that was found durable, and removes what lies beyond it. */
export async function secureTail(file: BlockFile, { proven }: Tail): Promise<void> {
  // Rewrite the tail: after a kill or a failed sync it may be only in the cache, and a sync alone may write nothing.
  for (let offset = proven; offset < file.bytes; offset += REWRITE_BYTES) {
    const bytes = Buffer.allocUnsafe(Math.min(REWRITE_BYTES, file.bytes - offset));
    if ((await file.read([bytes], offset)) < bytes.length)
      throw corrupt(`${formatName(file.name)} shrank while it was read`);
    await file.use((handle) => writeFully(handle, [bytes], offset));
  }
  // Sectors persist in any order, so an intact frame may lie past the torn one, and a later append could revive it. Cut
  // even a file of the right length, since an earlier cut may have reached only the cache.
  await file.cutPadding();
}

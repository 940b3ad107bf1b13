import { join } from "node:path";
import { QueueError } from "../errors.js";
import { ChunkPool } from "../files/chunks.js";
import type { Directory } from "../files/directory.js";
import type { DiskFile } from "../files/disk.js";
import { readFully, withFile, writeFully } from "../files/transfer.js";
import type { FileRecord } from "../format/change.js";
import type { IdRanges } from "../format/id-ranges.js";
import { formatName } from "../format/names.js";
import { eachRecordOfFrame, type VisitRecord } from "../format/records.js";
import { DEFAULTS } from "../queue/settings.js";
import { BlockFile } from "../store/blocks/block-file.js";
import { pack } from "../store/reclaiming/pack.js";
import { SET_ASIDE_NAME } from "./listing.js";
import type { Part } from "./plan.js";
import { walkBlocks } from "./walk.js";

const COPY_BYTES = 2 ** 20;

/** Writes a part's messages to a new packed file, and syncs it. */
export async function copyPart(directory: Directory, part: Part, gone: IdRanges): Promise<FileRecord> {
  const { endOffset, file: surveyed } = part.segment;
  const source = new BlockFile(directory, surveyed.name, endOffset);
  const layout = { arena: new ChunkPool().arena(), pageEntries: DEFAULTS.pageEntries };
  const packed = await pack(directory, "packed", layout, async (append, pause) => {
    let copied = 0;
    const copy: VisitRecord = (id, body, stamp) => {
      if (id < part.firstId || id >= part.endId || gone.has(id)) return;
      append(id, body, stamp);
      copied++;
    };
    await walkBlocks(source, {
      from: 0,
      to: endOffset,
      visit: (header, frame) => frame !== undefined && eachRecordOfFrame(frame, header, copy),
      pause,
    });
    return copied === part.messages;
  });
  if (packed === undefined) {
    const advice = "The queue is as it was. Copy it to a sound disk, and repair it there.";
    throw new QueueError("IO", `${formatName(source.name)} gave different bytes when it was read again. ${advice}`);
  }
  await packed.file.use((handle) => handle.sync());
  return packed.file.record();
}

/** Durably puts a report and whole copies of files in `set-aside/`, which an open never touches. */
export async function setAside(
  { disk, path }: Directory,
  names: readonly string[],
  report: { readonly name: string; readonly text: string },
): Promise<void> {
  const folder = join(path, SET_ASIDE_NAME);
  const put = async (name: string, chunks: AsyncIterable<Uint8Array> | Iterable<Uint8Array>): Promise<void> => {
    // Renamed once complete, so that a crash cannot leave a partial copy under the final name.
    const unfinished = join(folder, "unfinished");
    await withFile(disk.open(unfinished, { mode: "create" }), async (file) => {
      let bytes = 0;
      for await (const chunk of chunks) bytes += await writeFully(file, [chunk], bytes);
      await file.sync();
    });
    await disk.rename(unfinished, join(folder, name));
    await disk.syncDirectory(folder);
  };
  await disk.makeDirectory(folder);
  for (const name of names)
    await withFile(disk.open(join(path, name), { mode: "read" }), (file) => put(name, chunksOf(file)));
  await put(report.name, [Buffer.from(report.text)]);
}

async function* chunksOf(file: DiskFile): AsyncIterable<Uint8Array> {
  const size = await file.size();
  for (let offset = 0; offset < size; offset += COPY_BYTES) {
    const chunk = Buffer.allocUnsafe(Math.min(COPY_BYTES, size - offset));
    yield chunk.subarray(0, await readFully(file, [chunk], offset));
  }
}

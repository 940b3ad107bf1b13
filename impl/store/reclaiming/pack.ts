import type { Directory } from "../../files/directory.js";
import { walkFrames } from "../../files/scan.js";
import { eachRecordOfFrame, recordsFit, type VisitRecord } from "../../format/records.js";
import type { Block } from "../blocks/block.js";
import { BlockFile } from "../blocks/block-file.js";
import { BlockWriter, type BlockWriterSettings } from "../blocks/block-writer.js";

export interface Packed {
  readonly file: BlockFile;
  readonly blocks: readonly { readonly block: Block; readonly firstId: number; readonly endId: number }[];
}

export type IsLive = (id: number, file: BlockFile) => boolean;

/** Hands messages to `append`, in id order, and awaits `pause` now and then. Gives false to abandon the file. */
export type Fill = (append: VisitRecord, pause: () => Promise<void>) => Promise<boolean>;

/** Visits a file's live records from offset `from` on. If damage hides any, marks the file damaged and gives false. */
export async function eachLiveRecord(
  file: BlockFile,
  from: number,
  isLive: IsLive,
  visit: VisitRecord,
  pause?: () => Promise<void>,
): Promise<boolean> {
  const end = await walkFrames(file.asCopySource(), {
    from,
    to: file.bytes,
    content: true,
    pause,
    visit(header, frame): boolean {
      let anyLive = false;
      for (let id = header.firstId; id < header.firstId + header.count && !anyLive; id++) anyLive = isLive(id, file);
      if (!anyLive || frame === undefined || !recordsFit(frame, 0, header)) return !anyLive;
      eachRecordOfFrame(frame, header, (id, body, stamp) => {
        if (isLive(id, file)) visit(id, body, stamp);
      });
      return true;
    },
  });
  file.damaged ||= end < file.bytes;
  return end >= file.bytes;
}

/** Writes one new file of messages, not yet synced. If it is given none, the file is not created. */
export async function pack(
  directory: Directory,
  kind: "packed" | "incoming" | "spill",
  layout: Pick<BlockWriterSettings, "arena" | "pageEntries">,
  fill: Fill,
): Promise<Packed | undefined> {
  const file = new BlockFile(directory, directory.newName(kind));
  const blocks: Packed["blocks"][number][] = [];
  const writer = new BlockWriter({
    ...layout,
    fileBytes: Number.POSITIVE_INFINITY,
    newFile: () => file,
    sealed: (block, { firstId, count }) => blocks.push({ block, firstId, endId: firstId + count }),
  });
  const write = async (): Promise<void> => {
    if (file.pendingBytes > 0) await file.writePending();
  };
  let whole = false;
  try {
    if (!(await fill((id, body, stamp) => writer.append(id, body, stamp), write))) return undefined;
    writer.seal();
    await write();
    whole = true;
    return { file, blocks };
  } finally {
    writer.leaveFile();
    if (!whole) directory.discard(file);
  }
}

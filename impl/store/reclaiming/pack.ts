import { type Block, eachRecordOfFrame, recordsFit, type VisitRecord } from "../../format/records.js";
import { BlockFile } from "../blocks/block-file.js";
import { BlockWriter, type BlockWriterSettings } from "../blocks/block-writer.js";
import type { Directory } from "../../files/directory.js";
import { walkFrames } from "../../files/scan.js";

export interface Packed {
  readonly file: BlockFile;
  readonly blocks: readonly { readonly block: Block; readonly firstId: number; readonly count: number }[];
}

export type IsLive = (id: number, file: BlockFile) => boolean;

/** Visits a file's live records. Gives false, and marks the file, if damage hides any. */
export async function eachLiveRecord(
  file: BlockFile,
  isLive: IsLive,
  visit: VisitRecord,
  pause?: () => Promise<void>,
): Promise<boolean> {
  const end = await walkFrames(file.asCopySource(), {
    from: 0,
    to: file.bytes,
    content: true,
    pause,
    visit(header, frame): boolean {
      let anyLive = false;
      for (let id = header.firstId; id < header.firstId + header.count && !anyLive; id++) anyLive = isLive(id, file);
      if (!anyLive || frame === undefined || !recordsFit(frame, 0, header)) return !anyLive;
      eachRecordOfFrame(frame, header, (id, body) => {
        if (isLive(id, file)) visit(id, body);
      });
      return true;
    },
  });
  file.damaged = end < file.bytes;
  return !file.damaged;
}

/** Copies the live messages of `sources` into one new file, not yet synced. Gives `undefined` if one is damaged. */
export async function pack(
  directory: Directory,
  sources: readonly BlockFile[],
  isLive: IsLive,
  layout: Pick<BlockWriterSettings, "arena" | "pageEntries">,
): Promise<Packed | undefined> {
  const file = new BlockFile(directory, directory.newName(sources[0]?.name.kind === "spill" ? "spill" : "packed"));
  const blocks: Packed["blocks"][number][] = [];
  const writer = new BlockWriter({
    ...layout,
    fileBytes: Number.POSITIVE_INFINITY,
    newFile: () => file,
    sealed: (block, { firstId, count }) => blocks.push({ block, firstId, count }),
  });
  const write = async (): Promise<void> => {
    if (file.pendingBytes > 0) await file.writePending();
  };
  let whole = false;
  try {
    for (const source of sources) {
      if (!(await eachLiveRecord(source, isLive, (id, body) => writer.append(id, body), write))) return undefined;
    }
    writer.seal();
    await write();
    whole = true;
    return { file, blocks };
  } finally {
    writer.leaveFile();
    if (!whole) directory.discard(file);
  }
}

import { ignore } from "../../errors.js";
import { ChunkPool } from "../../files/chunks.js";
import { type Contents, readContents } from "../../files/contents.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord } from "../../format/change.js";
import { type FileName, formatName } from "../../format/names.js";
import type { BlockFile } from "../blocks/block-file.js";
import { type Fill, pack } from "../reclaiming/pack.js";

/** New files of messages, which are no part of the queue until a journal lists them. */
export class PackedFiles {
  private readonly files: BlockFile[] = [];
  private readonly arena = new ChunkPool().arena();

  constructor(
    private readonly directory: Directory,
    private readonly pageEntries: number,
    /** What the files are called at first. No repair reads an `incoming` file, even if the journal is lost. */
    private readonly kind: "packed" | "incoming",
  ) {}

  /** Writes one more file and syncs it. Leaves no file if `fill` gives no message, or abandons it. */
  async write(fill: Fill): Promise<FileRecord | undefined> {
    const { directory, arena, pageEntries, kind } = this;
    const file = (await pack(directory, kind, { arena, pageEntries }, fill))?.file;
    if (!file?.created) return undefined;
    // Before the sync, so that `takeBack` also deletes a file whose sync failed.
    this.files.push(file);
    await file.use((handle) => handle.sync());
    return packedRecord(file);
  }

  records(): FileRecord[] {
    return this.files.map(packedRecord);
  }

  /** Durably gives incoming files the names that their records have. */
  async rename(): Promise<void> {
    for (const { name } of this.files) await this.directory.rename(name, asPacked(name));
    await this.directory.sync();
  }

  /**
   * Deletes the files after a failure. Gives false, and keeps them, if the commit may have happened. A commit that adds
   * files always sets a new `lastLog`, so it shows as a change from `before`.
   */
  async takeBack(before: Contents): Promise<boolean> {
    const { directory } = this;
    const now = await readContents(directory.disk, directory.path).catch(ignore);
    if (!now || now.state.lastLog !== before.state.lastLog) return false;
    for (const file of this.files) {
      directory.discard(file, async () => {
        if (this.kind === "incoming") await directory.remove(file.name);
        await directory.remove(asPacked(file.name));
      });
    }
    return true;
  }
}

function asPacked(name: FileName): FileName {
  return { ...name, kind: "packed" };
}

function packedRecord({ name, firstId, endId, writtenBytes }: BlockFile): FileRecord {
  return [formatName(asPacked(name)), firstId, endId, writtenBytes];
}

import { ignore } from "../../errors.js";
import { ChunkPool } from "../../files/chunks.js";
import { type Contents, readContents } from "../../files/contents.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord } from "../../format/change.js";
import type { BlockFile } from "../blocks/block-file.js";
import { type Fill, pack } from "../reclaiming/pack.js";

/** New files of messages, which are no part of the queue until a journal lists them. */
export class PackedFiles {
  private readonly files: BlockFile[] = [];
  private readonly arena = new ChunkPool().arena();

  constructor(
    private readonly directory: Directory,
    private readonly pageEntries: number,
  ) {}

  /** Writes one more file and syncs it. Leaves no file if `fill` gives no message, or abandons it. */
  async write(fill: Fill): Promise<FileRecord | undefined> {
    const { directory, arena, pageEntries } = this;
    const file = (await pack(directory, "packed", { arena, pageEntries }, fill))?.file;
    if (!file?.created) return undefined;
    // Before the sync, so that `takeBack` also deletes a file whose sync failed.
    this.files.push(file);
    await file.use((handle) => handle.sync());
    return file.record();
  }

  records(): FileRecord[] {
    return this.files.map((file) => file.record());
  }

  /**
   * Deletes the files after a failure. Gives false, and keeps them, if the commit may have happened. A commit that adds
   * files always sets a new `lastLog`, so it shows as a change from `before`.
   */
  async takeBack(before: Contents): Promise<boolean> {
    const { directory } = this;
    const now = await readContents(directory.disk, directory.path).catch(ignore);
    if (!now || now.state.lastLog !== before.state.lastLog) return false;
    for (const file of this.files) directory.discard(file);
    return true;
  }
}

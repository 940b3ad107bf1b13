import { ChunkPool } from "../../files/chunks.js";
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
  async write(fill: Fill): Promise<void> {
    const { directory, arena, pageEntries } = this;
    const file = (await pack(directory, "packed", { arena, pageEntries }, fill))?.file;
    if (!file?.created) return;
    // Before the sync, so that `discard` also deletes a file whose sync failed.
    this.files.push(file);
    await file.use((handle) => handle.sync());
  }

  records(): FileRecord[] {
    return this.files.map((file) => file.record());
  }

  discard(): void {
    for (const file of this.files) this.directory.discard(file);
  }
}

import { codeOf, ignore, isShortage } from "../errors.js";
import { DataFile } from "./data-file.js";
import type { Directory } from "./directory.js";

const MOST_SPARES = 4;

/** Emptied logs, kept for reuse. Overwriting one avoids a slow deletion, and syncs need not record a new length. */
export class Spares {
  /** Their bytes count in the directory's `diskBytes`, but they are not among its files. */
  private readonly kept: DataFile[] = [];
  private arriving = 0;
  /** One for each log that was started, since a queue that is only drained would just have to delete them later. */
  private wanted = 0;
  /** Incremented by `dropAll`, so that files still being renamed to spares are dropped too. */
  private round = 0;

  constructor(private readonly directory: Directory) {}

  get isEmpty(): boolean {
    return this.kept.length === 0;
  }

  /** Keeps a file as a spare, or deletes it. The journal must have durably dropped it. */
  offer(file: DataFile): void {
    const { directory, round } = this;
    const isWanted = file.name.kind === "log" && file.created && file.sizeBytes > 0 && file.pendingBytes === 0;
    if (!isWanted || this.kept.length + this.arriving >= this.wanted) {
      directory.discard(file);
      return;
    }
    this.arriving++;
    directory.discard(file, async () => {
      const name = directory.newName("spare");
      const isRenamed = round === this.round && (await directory.rename(file.name, name).then(() => true, ignore));
      this.arriving--;
      if (!isRenamed) return directory.remove(file.name);
      if (round !== this.round) return directory.remove(name);
      this.kept.push(new DataFile(directory, name, file.sizeBytes));
      directory.files.delete(name.number);
    });
  }

  /** Renames a spare, if there is one, over an empty file. Its old frames fail their checksums under the new salt. */
  async reuseAs(file: DataFile): Promise<void> {
    this.wanted = Math.min(this.wanted + 1, MOST_SPARES);
    const spare = file.sizeBytes === file.pendingBytes ? this.kept.pop() : undefined;
    if (spare === undefined) return;
    await file.idle();
    await file.closeHandle();
    try {
      await this.directory.rename(spare.name, file.name);
    } catch (error) {
      this.directory.discard(spare);
      if (isShortage(error) || codeOf(error) === "ENOENT") return;
      throw error;
    }
    file.replacedBy(spare.sizeBytes);
    spare.forget();
    await this.directory.sync();
  }

  /** Deletes one in the background. */
  dropOne(): void {
    const spare = this.kept.shift();
    if (spare !== undefined) this.directory.discard(spare);
  }

  /** Deletes all in the background. */
  dropAll(): void {
    this.round++;
    for (const spare of this.kept.splice(0)) this.directory.discard(spare);
  }
}

import { asQueueError, type QueueError } from "../errors.js";
import type { DataFile } from "./data-file.js";

const EAGER_BYTES = 64 * 2 ** 10;

/** Writes files that need no sync, in few large writes. What cannot be written stays pending and readable. */
export class WriteBehind {
  /** Why the last attempt failed. Only `drain` tries again. */
  stalled: QueueError | undefined;
  private readonly dirty = new Set<DataFile>();
  private stagedBytes = 0;
  /** The round of writes in flight. It never rejects. */
  writing: Promise<void> | undefined;

  constructor(private readonly onStall: (error: QueueError) => void) {}

  get isIdle(): boolean {
    return this.dirty.size === 0 && this.writing === undefined;
  }

  staged(file: DataFile, bytes: number): void {
    this.dirty.add(file);
    this.stagedBytes += bytes;
  }

  /** Starts writing if enough bytes are staged. */
  nudge(): void {
    if (this.stagedBytes >= EAGER_BYTES && this.stalled === undefined) this.start();
  }

  /** Resolves when all that is staged has been written, or has failed to be. */
  async drain(): Promise<void> {
    await this.writing;
    if (this.dirty.size > 0) this.start();
    await this.writing;
  }

  private start(): void {
    this.writing ??= this.writeDirty().then(() => {
      this.writing = undefined;
      this.nudge();
    });
  }

  private async writeDirty(): Promise<void> {
    this.stagedBytes = 0;
    try {
      for (const file of [...this.dirty]) {
        if (!file.discarded && file.pendingBytes > 0) await file.writeOrGiveBack();
        if (file.discarded || file.pendingBytes === 0) this.dirty.delete(file);
      }
      this.stalled = undefined;
    } catch (cause) {
      const error = asQueueError(cause);
      if (this.stalled === undefined) this.onStall(error);
      this.stalled = error;
    }
  }
}

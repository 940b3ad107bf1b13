import { ignore } from "../errors.js";
import type { Engine } from "./engine.js";
import type { Executor } from "./executor.js";

// Other calls wait for one turn, so this bounds their wait, however long the backlog is.
const FILES_PER_TURN = 4;

/** Finishes a compaction that a shortage stopped at the open, in turns between other calls. */
export class BacklogCompactor {
  /** The end of the last try; never rejects. Tries run one at a time, so that none outlasts that of a close. */
  private tries: Promise<void> = Promise.resolve();
  private waiting: Promise<void> | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly executor: Executor,
  ) {}

  /** Goes on until the backlog is dense or a shortage stops it. Callers share a try that has not started. */
  compact(): Promise<void> {
    this.waiting ??= this.tries.then(() => {
      this.waiting = undefined;
      return this.takeTurns();
    });
    this.tries = this.waiting.catch(ignore);
    return this.waiting;
  }

  private async takeTurns(): Promise<void> {
    const { engine, executor } = this;
    for (let isFruitful = true; isFruitful && engine.store.isBacklogSparse; ) {
      isFruitful = await executor.runAlone(() => engine.compactBacklog(FILES_PER_TURN));
      // Writes the index entries that moved, and frees the old files that became spares.
      await engine.store.reclaim("flush");
    }
  }
}

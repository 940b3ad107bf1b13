import { asQueueError, ignore, QueueError } from "../errors.js";
import type { DiskLock } from "../files/disk.js";
import type { Calls } from "./calls.js";
import type { Consumers, Present } from "./consumers.js";
import type { Want } from "./fetch.js";

/** Admits calls until the queue is closed. The close itself waits for earlier calls. */
export class Gate {
  private closing: Promise<void> | undefined;
  private waitingMoves = 0;

  constructor(
    private readonly calls: Calls,
    private readonly consumers: Consumers,
    private readonly lock: DiskLock,
  ) {}

  get isClosed(): boolean {
    return this.closing !== undefined;
  }

  checkOpen(): void {
    if (this.isClosed) throw new QueueError("CLOSED", "The queue is closed. Open it again with openQueue.");
  }

  /** Finds no messages once the queue is closed, and does not throw. */
  readonly fetch = <T>(want: Want, present: Present<T>): Promise<T> =>
    this.isClosed ? this.calls.breather.after(() => present([])) : this.consumers.fetch(want, present);

  /** For a call that moves messages. `check` validates at once, and gives the action to run after earlier calls. */
  move<T>(check: () => () => T | Promise<T>): Promise<T> {
    const { breather, executor, upkeep } = this.calls;
    return breather.after(() => {
      this.checkOpen();
      const move = check();
      this.waitingMoves++;
      return executor.run({
        act: () => {
          this.waitingMoves--;
          const result = move();
          upkeep.noteUse();
          this.consumers.serve();
          return result;
        },
      });
    });
  }

  /** If a move has yet to take effect, resolves when it has. */
  earlierMoves(): Promise<void> | undefined {
    return this.waitingMoves > 0 ? this.calls.executor.run({ act: ignore }) : undefined;
  }

  /** Only the first call rejects on a failure. */
  close(): Promise<void> {
    if (this.closing !== undefined) return this.closing.catch(ignore);
    this.closing = this.calls.executor.run({ act: () => this.shutDown() });
    return this.closing;
  }

  private async shutDown(): Promise<void> {
    this.consumers.endWaits();
    try {
      await this.calls.upkeep.close().finally(() => this.lock.release());
    } catch (error) {
      throw asQueueError(error);
    }
  }
}

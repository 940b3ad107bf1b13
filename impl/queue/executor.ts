import { asQueueError, ignore } from "../errors.js";
import { WaitingLine } from "./waiting-line.js";

export interface Task<T> {
  /** Gives a promise to wait for, and is then called again, until it gives `undefined`. Later tasks wait too. */
  prepare?(): Promise<void> | undefined;
  /** Makes the task's change synchronously. Later tasks do not wait for a promise that it returns. */
  act(): T | Promise<T>;
}

interface Turn {
  readonly task: Task<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
}

/** Makes calls take effect in the order that they were made, awaited or not. */
export class Executor {
  busy = false;
  private readonly turns = new WaitingLine<Turn>();

  run<T>(task: Task<T>): Promise<T> {
    if (this.busy) return this.enqueue(task, false);
    try {
      const wait = task.prepare?.();
      return wait === undefined ? Promise.resolve(task.act()) : this.enqueue(task, false, wait);
    } catch (error) {
      return Promise.reject(asQueueError(error));
    }
  }

  /** Runs `work` in its turn, and holds later tasks up until it is over. */
  runAlone<T>(work: () => Promise<T>): Promise<T> {
    let result: Promise<T> | undefined;
    const prepare = (): Promise<void> | undefined => {
      if (result !== undefined) return undefined;
      result = work();
      return result.then(ignore);
    };
    return this.run({ prepare, act: () => result as Promise<T> });
  }

  /** Runs a task ahead of all queued ones. Call it only from another task's `act`. */
  runNext<T>(task: Task<T>): Promise<T> {
    return this.enqueue(task, true);
  }

  private enqueue<T>(task: Task<T>, atFront: boolean, wait?: Promise<void>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      if (atFront) this.turns.joinAtFront({ task, resolve, reject });
      else this.turns.join({ task, resolve, reject });
      if (!this.busy) void this.drain(wait);
    });
  }

  private async drain(firstWait: Promise<void> | undefined): Promise<void> {
    this.busy = true;
    for (let turn = this.turns.takeFirst(), wait = firstWait; turn !== undefined; turn = this.turns.takeFirst()) {
      try {
        for (wait ??= turn.task.prepare?.(); wait !== undefined; wait = turn.task.prepare?.()) await wait;
        turn.resolve(turn.task.act());
      } catch (error) {
        turn.reject(asQueueError(error));
      }
      wait = undefined;
    }
    this.busy = false;
  }
}

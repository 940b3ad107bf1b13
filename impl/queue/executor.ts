import { asQueueError } from "../errors.js";

export interface Task<T> {
  /** Asked again after each wait that it gives, until it gives none. Later tasks wait with it. */
  prepare?(): Promise<void> | undefined;
  /** Takes effect at once. What its result waits for holds no other task up. */
  act(): T | Promise<T>;
}

interface Turn {
  readonly task: Task<unknown>;
  resolve(result: unknown): void;
  reject(error: unknown): void;
  next: Turn | undefined;
}

/** Makes calls take effect in the order that they were made, awaited or not. */
export class Executor {
  busy = false;
  private first: Turn | undefined;
  private last: Turn | undefined;

  run<T>(task: Task<T>): Promise<T> {
    if (this.busy) return this.enqueue(task, false);
    try {
      const wait = task.prepare?.();
      return wait === undefined ? Promise.resolve(task.act()) : this.enqueue(task, false, wait);
    } catch (error) {
      return Promise.reject(asQueueError(error));
    }
  }

  /** Runs a task ahead of all that wait. Only the `act` of another task may ask. */
  runNext<T>(task: Task<T>): Promise<T> {
    return this.enqueue(task, true);
  }

  private enqueue<T>(task: Task<T>, atFront: boolean, wait?: Promise<void>): Promise<T> {
    return new Promise<T>((resolve, reject) => {
      const turn: Turn = { task, resolve, reject, next: atFront ? this.first : undefined };
      if (atFront || this.last === undefined) this.first = turn;
      else this.last.next = turn;
      if (turn.next === undefined) this.last = turn;
      if (!this.busy) void this.drain(wait);
    });
  }

  private async drain(firstWait: Promise<void> | undefined): Promise<void> {
    this.busy = true;
    for (let turn = this.first, wait = firstWait; turn !== undefined; turn = this.first, wait = undefined) {
      this.first = turn.next;
      if (this.first === undefined) this.last = undefined;
      turn.next = undefined;
      try {
        for (wait ??= turn.task.prepare?.(); wait !== undefined; wait = turn.task.prepare?.()) await wait;
        turn.resolve(turn.task.act());
      } catch (error) {
        turn.reject(asQueueError(error));
      }
    }
    this.busy = false;
  }
}

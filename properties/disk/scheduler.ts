import { Draw } from "./draw.js";
import { Hang } from "./errors.js";
import { suspensionMs } from "./suspension.js";

export interface Task {
  readonly owner: object;
  /** Callbacks keep their order among themselves, as `setImmediate`'s do. Disk operations need not. */
  readonly isCallback: boolean;
  run(): void;
}

interface Timer extends Task {
  readonly dueMs: number;
}

interface Waiter {
  onIdle(): void;
  onFailure(error: unknown): void;
}

/** Virtual time that `settle` lets pass before it calls a wait a hang. */
const PATIENCE_MS = 60_000;
const RESOLVED = Promise.resolve();

/** Runs one task at a time, each once the promise reactions to the last have run. It uses no clock. */
export class Scheduler {
  nowMs = 0;
  private tasks: Task[] = [];
  private timers: Timer[] = [];
  private readonly waiters = new Set<Waiter>();
  private order: Draw | undefined;
  private isAwake = false;
  private tasksInARow = 0;

  constructor(private readonly taskLimit: number) {}

  shuffle(seed: number | undefined): void {
    this.order = seed === undefined ? undefined : new Draw(seed);
  }

  add(task: Task): void {
    this.tasks.push(task);
    this.wake();
  }

  /**
   * When shuffling, an operation may be reported later than it took effect. A sync then misses the writes in between.
   */
  report(owner: object, run: () => void): void {
    if (this.tasks.length > 0 && this.order?.chance(1 / 2)) this.add({ owner, isCallback: false, run });
    else run();
  }

  after(owner: object, delayMs: number, run: () => void): () => void {
    const timer = { owner, isCallback: true, run, dueMs: this.nowMs + Math.max(delayMs, 1) };
    this.timers.splice(this.timers.findLastIndex(({ dueMs }) => dueMs <= timer.dueMs) + 1, 0, timer);
    return () => this.cancel((task) => task === timer);
  }

  cancel(isCancelled: (task: Task) => boolean): void {
    this.tasks = this.tasks.filter((task) => !isCancelled(task));
    this.timers = this.timers.filter((timer) => !isCancelled(timer));
  }

  passTime(ms: number): void {
    this.nowMs += ms;
    while (this.timers[0] && this.timers[0].dueMs <= this.nowMs) this.add(this.timers.shift() as Timer);
  }

  advance(ms: number): Promise<void> {
    const untilMs = this.nowMs + ms;
    let fired = 0;
    return new Promise((resolve, reject) => {
      const waiter = this.wait(reject, () => {
        const lateMs = suspensionMs(++fired, this.timers, this.nowMs, untilMs);
        if (lateMs > 0) return this.passTime(lateMs);
        if (this.skipToTimer(untilMs)) return;
        this.nowMs = Math.max(this.nowMs, untilMs);
        this.waiters.delete(waiter);
        resolve();
      });
    });
  }

  settle<T>(promise: Promise<T>): Promise<T> {
    const untilMs = this.nowMs + PATIENCE_MS;
    return new Promise((resolve, reject) => {
      const waiter = this.wait(reject, () => {
        if (this.skipToTimer(untilMs)) return;
        this.waiters.delete(waiter);
        reject(new Hang("a promise is still pending, with no disk operation or timer left to settle it"));
      });
      promise.finally(() => this.waiters.delete(waiter)).then(resolve, reject);
    });
  }

  private wait(onFailure: (error: unknown) => void, onIdle: () => void): Waiter {
    const waiter = { onIdle, onFailure };
    this.waiters.add(waiter);
    this.tasksInARow = 0;
    this.wake();
    return waiter;
  }

  private skipToTimer(untilMs: number): boolean {
    const dueMs = this.timers[0]?.dueMs ?? Number.POSITIVE_INFINITY;
    if (dueMs <= untilMs) this.passTime(dueMs - this.nowMs);
    return dueMs <= untilMs;
  }

  // A tick queued from a promise reaction runs when no reaction is left, and costs no turn of the event loop.
  private wake(): void {
    if (this.isAwake) return;
    this.isAwake = true;
    RESOLVED.then(this.queueStep);
  }

  private readonly queueStep = (): void => process.nextTick(this.step);

  private readonly step = (): void => {
    this.isAwake = false;
    if (this.tasks.length === 0) {
      // Streams queue ticks of their own, so only a turn of the event loop proves that nothing more is coming.
      if (this.waiters.size > 0) setImmediate(this.tellWaiter);
      else this.tasksInARow = 0;
      return;
    }
    try {
      if (++this.tasksInARow > this.taskLimit) {
        this.cancel(() => true);
        throw new Hang(`the disk is still busy after ${this.taskLimit} operations and callbacks in a row`);
      }
      this.takeTask().run();
    } catch (error) {
      this.fail(error);
    } finally {
      this.wake();
    }
  };

  private takeTask(): Task {
    if (this.tasks.length === 1) return this.tasks.pop() as Task;
    let index = this.order?.below(this.tasks.length) ?? 0;
    if (this.tasks[index]?.isCallback) index = this.tasks.findIndex((task) => task.isCallback);
    return this.tasks.splice(index, 1)[0] as Task;
  }

  // The newest waiter goes first: an older one may depend on the code that the newer one blocks.
  private readonly tellWaiter = (): void => {
    if (this.isAwake) return;
    [...this.waiters].at(-1)?.onIdle();
    if (this.waiters.size > 0) this.wake();
  };

  private fail(error: unknown): void {
    if (this.waiters.size === 0) throw error;
    for (const waiter of this.waiters) waiter.onFailure(error);
    this.waiters.clear();
  }
}

import type { Disk } from "../files/disk.js";

// `setTimeout` fires at once past this, about 25 days.
const MOST_TIMER_MS = 2 ** 31 - 1;

/** The part of a `Disk` that tells the time. */
export class Clock {
  constructor(private readonly disk: Disk) {}

  /** Epoch milliseconds. It may jump either way. */
  wallMs(): number {
    return this.disk.wallClock?.() ?? Date.now();
  }

  /** Monotonic milliseconds. */
  steadyMs(): number {
    return this.disk.now();
  }

  /** Resolves on the next turn of the event loop. */
  nextTurn(): Promise<void> {
    return new Promise((resolve) => this.disk.defer(resolve));
  }

  /** For a delay of any length. Gives a function that cancels the call. */
  after(delayMs: number, callback: () => void, keepsAlive = true): () => void {
    let cancel: () => void;
    const arm = (ms: number): void => {
      const onTime = ms > MOST_TIMER_MS ? (): void => arm(ms - MOST_TIMER_MS) : callback;
      cancel = this.disk.after(Math.min(ms, MOST_TIMER_MS), onTime, { keepsAlive });
    };
    arm(delayMs);
    return () => cancel();
  }
}

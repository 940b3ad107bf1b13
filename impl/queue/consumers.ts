import { ignore } from "../errors.js";
import type { Parts } from "./engine.js";
import type { Delivery } from "../types.js";
import { onAbort } from "./abort.js";
import type { Breather } from "./breather.js";
import type { Executor, Task } from "./executor.js";
import { Fetch, isAborted, type Want } from "./fetch.js";

// `setTimeout` fires at once past this, about 25 days.
const MOST_TIMER_MS = 2 ** 31 - 1;

/** Shapes a call's result, which saves it a promise of its own. */
export type Present<T> = (deliveries: Delivery[]) => T;

export const all: Present<Delivery[]> = (deliveries) => deliveries;

interface Waiter {
  readonly want: Want;
  end(result: Delivery[] | Promise<Delivery[]>): void;
}

/** Runs fetches, and keeps those that found nothing waiting in the order that they came. */
export class Consumers {
  private readonly waiters = new Set<Waiter>();

  constructor(
    private readonly parts: Parts,
    private readonly executor: Executor,
    private readonly breather: Breather,
  ) {}

  fetch<T>(want: Want, present: Present<T>): Promise<T> {
    return this.executor.run(this.task(want, present));
  }

  /** Gives ready messages to the first waiter, ahead of any later call. */
  serve(): void {
    if (this.waiters.size === 0 || this.parts.ready === 0) return;
    const waiter = this.waiters.values().next().value as Waiter;
    this.waiters.delete(waiter);
    waiter.end(this.executor.runNext(this.task(waiter.want, all)));
  }

  endWaits(): void {
    for (const waiter of this.waiters) waiter.end([]);
  }

  private task<T>(want: Want, present: Present<T>): Task<T> {
    const fetch = new Fetch(this.parts, want);
    return {
      prepare: () => fetch.fill(),
      act: () => {
        try {
          const deliveries = fetch.finish();
          if (deliveries.length === 0 && want.waitMs > 0 && !isAborted(want)) return this.wait(want).then(present);
          return this.breather.pass(present(deliveries), deliveries.length + 1, fetch.bytes);
        } finally {
          this.serve();
        }
      },
    };
  }

  private wait(want: Want): Promise<Delivery[]> {
    return new Promise((resolve) => {
      const giveUp = (): void => waiter.end([]);
      let cancelTimer = ignore;
      const arm = (ms: number): void => {
        const onTime = ms > MOST_TIMER_MS ? (): void => arm(ms - MOST_TIMER_MS) : giveUp;
        cancelTimer = this.parts.settings.disk.after(Math.min(ms, MOST_TIMER_MS), onTime);
      };
      // The timer of `AbortSignal.timeout` does not keep the process alive, so a wait that it can end must.
      if (want.waitMs !== Infinity || want.hasCallersSignal) arm(want.waitMs);
      const waiter: Waiter = {
        want,
        end: (result) => {
          this.waiters.delete(waiter);
          cancelTimer();
          for (const stop of stopListening) stop();
          resolve(result);
        },
      };
      const stopListening = want.signals.map((signal) => onAbort(signal, giveUp));
      this.waiters.add(waiter);
    });
  }
}

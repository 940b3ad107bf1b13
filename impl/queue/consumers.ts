import { ignore } from "../errors.js";
import type { Disk } from "../files/disk.js";
import type { Delivery } from "../types.js";
import { onAbort } from "./abort.js";
import type { Calls } from "./calls.js";
import type { Engine } from "./engine.js";
import type { Task } from "./executor.js";
import { Fetch, isAborted, type Want } from "./fetch.js";
import { WaitingLine } from "./waiting-line.js";

// `setTimeout` fires at once past this, about 25 days.
const MOST_TIMER_MS = 2 ** 31 - 1;

/** Shapes a call's result, which saves it a promise of its own. */
export type Present<T> = (deliveries: Delivery[]) => T;

export const all: Present<Delivery[]> = (deliveries) => deliveries;

interface Waiter {
  readonly want: Want;
  leave(): void;
  resolve(result: Delivery[] | Promise<Delivery[]>): void;
}

/** Runs fetches, and keeps those that found nothing waiting in the order that they came. */
export class Consumers {
  private readonly waiters = new WaitingLine<Waiter>();

  constructor(
    private readonly engine: Engine,
    private readonly calls: Calls,
    private readonly disk: Disk,
  ) {}

  fetch<T>(want: Want, present: Present<T>): Promise<T> {
    return this.calls.executor.run(this.task(want, present));
  }

  /** Gives ready messages to the first waiter, ahead of any later call. */
  serve(): void {
    const waiter = this.waiters.first;
    if (waiter === undefined || this.engine.ready === 0) return;
    // It leaves the line first, since its task may run at once and serve the next.
    waiter.leave();
    waiter.resolve(this.calls.executor.runNext(this.task(waiter.want, all)));
  }

  endWaits(): void {
    while (this.waiters.first !== undefined) this.giveUp(this.waiters.first);
  }

  private giveUp(waiter: Waiter): void {
    waiter.leave();
    waiter.resolve(this.calls.breather.pass([]));
  }

  private task<T>(want: Want, present: Present<T>): Task<T> {
    const fetch = new Fetch(this.engine, want);
    const { breather, upkeep } = this.calls;
    return {
      prepare: () => fetch.fill(),
      act: () => {
        try {
          const deliveries = fetch.finish();
          if (deliveries.length > 0) upkeep.noteUse();
          else if (want.waitMs > 0 && !isAborted(want)) return this.wait(want).then(present);
          return breather.pass(present(deliveries), deliveries.length, fetch.bytes);
        } catch (error) {
          return breather.fail(error);
        } finally {
          this.serve();
        }
      },
    };
  }

  private wait(want: Want): Promise<Delivery[]> {
    return new Promise((resolve) => {
      const giveUp = (): void => this.giveUp(waiter);
      let cancelTimer = ignore;
      const arm = (ms: number): void => {
        const onTime = ms > MOST_TIMER_MS ? (): void => arm(ms - MOST_TIMER_MS) : giveUp;
        cancelTimer = this.disk.after(Math.min(ms, MOST_TIMER_MS), onTime);
      };
      // The timer of `AbortSignal.timeout` does not keep the process alive, so a wait that it can end must.
      if (want.waitMs !== Infinity || want.hasCallersSignal) arm(want.waitMs);
      const waiter: Waiter = {
        want,
        resolve,
        leave: () => {
          this.waiters.leave(place);
          cancelTimer();
          for (const stop of stopListening) stop();
        },
      };
      const stopListening = want.signals.map((signal) => onAbort(signal, giveUp));
      const place = this.waiters.join(waiter);
    });
  }
}

import { ignore } from "../errors.js";
import type { Delivery } from "../types.js";
import { onAbort } from "./abort.js";
import { Alarm } from "./alarm.js";
import type { Calls } from "./calls.js";
import type { Engine } from "./engine.js";
import type { Task } from "./executor.js";
import { Fetch, isAborted, type Want } from "./fetch.js";
import type { Probation } from "./probation.js";
import { WaitingLine } from "./waiting-line.js";

/** Converts a fetch's result, which saves a `then`. It runs before the attempts are written to the journal. */
export type Present<T> = (deliveries: Delivery[]) => T;

export const all: Present<Delivery[]> = (deliveries) => deliveries;

interface Waiter {
  readonly want: Want;
  /** When its wait ends, on the steady clock. */
  readonly untilMs: number;
  leave(): void;
  resolve(result: Delivery[] | Promise<Delivery[]>): void;
}

/** Runs fetches. Those that find no message wait, and are served in order of arrival. */
export class Consumers {
  private readonly waiters = new WaitingLine<Waiter>();
  /** Set while a fetch is waiting and a message is delayed. */
  private readonly nextDue: Alarm;

  constructor(
    private readonly engine: Engine,
    private readonly calls: Calls,
    private readonly probation: Probation,
  ) {
    this.nextDue = new Alarm(engine.clock, true, () => this.releaseDue());
  }

  fetch<T>(want: Want, present: Present<T>): Promise<T> {
    if (this.waiters.first !== undefined) this.releaseDue();
    return this.calls.executor.run(this.task(want, present, undefined));
  }

  /** Gives ready messages to the first waiter, ahead of any later call. */
  serve(): void {
    const waiter = this.waiters.first;
    if (waiter === undefined) return;
    if (this.engine.ready === 0) {
      this.watchDue();
      return;
    }
    // Remove the waiter first, since its task may run at once and call `serve` again.
    waiter.leave();
    waiter.resolve(this.calls.executor.runNext(this.task(waiter.want, all, waiter.untilMs)));
  }

  /** Queues a task that makes due messages ready, and gives them to waiting fetches. */
  releaseDue(): void {
    const { engine } = this;
    const act = (): void => {
      engine.releaseDue();
      // Lets upkeep check whether the new head can expire.
      this.calls.upkeep.noteUse();
      this.serve();
    };
    // `Expiry` may have made due messages ready without serving the waiters, so check for ready ones too.
    if (engine.hasDue || (this.waiters.first !== undefined && engine.ready > 0)) void this.calls.executor.run({ act });
    else this.watchDue();
  }

  endWaits(): void {
    while (this.waiters.first !== undefined) this.giveUp(this.waiters.first);
  }

  private watchDue(): void {
    const dueAt = this.waiters.first && this.engine.held.delayed.head()?.dueAt;
    this.nextDue.setFor(dueAt ?? Number.POSITIVE_INFINITY);
  }

  private giveUp(waiter: Waiter): void {
    waiter.leave();
    waiter.resolve(this.calls.breather.pass([]));
  }

  /**
   * `untilMs` is set for a waiter that is being served. If it finds only expired messages, it waits again until then.
   */
  private task<T>(want: Want, present: Present<T>, untilMs: number | undefined): Task<T> {
    const fetch = new Fetch(this.engine, want);
    const { breather, upkeep } = this.calls;
    return {
      // A new fetch takes nothing while others wait: messages that have fallen due meanwhile go to them first.
      prepare: () => (untilMs === undefined && this.waiters.first !== undefined ? undefined : fetch.fill()),
      act: () => {
        try {
          const deliveries = fetch.finish();
          if (deliveries.length + fetch.expired > 0) upkeep.noteUse();
          const areSuspects = this.probation.review() && !isAborted(want) && this.probation.admit(deliveries);
          if (deliveries.length === 0 && want.waitMs > 0 && !isAborted(want))
            return this.wait(want, untilMs).then(present);
          const result = present(deliveries);
          if (!areSuspects && !fetch.hasUncounted) return breather.pass(result, deliveries.length, fetch.bytes);
          // Deliver even if the attempts cannot be written, so that a full or failing disk can be drained.
          return this.probation.waitFor(upkeep.commit().catch(ignore)).then(() => breather.pass(result));
        } catch (error) {
          upkeep.noteUse();
          return breather.fail(error);
        } finally {
          this.serve();
        }
      },
    };
  }

  private wait(want: Want, earlierUntilMs: number | undefined): Promise<Delivery[]> {
    const { clock } = this.engine;
    return new Promise((resolve) => {
      const giveUp = (): void => this.giveUp(waiter);
      const waitMs = earlierUntilMs === undefined ? want.waitMs : earlierUntilMs - clock.steadyMs();
      // The timer of `AbortSignal.timeout` does not keep the process alive, so a wait with a signal needs one that
      // does.
      const cancelTimer = waitMs !== Infinity || want.hasCallersSignal ? clock.after(waitMs, giveUp) : ignore;
      const waiter: Waiter = {
        want,
        untilMs: clock.steadyMs() + waitMs,
        resolve,
        leave: () => {
          this.waiters.leave(place);
          cancelTimer();
          for (const stop of stopListening) stop();
          this.watchDue();
        },
      };
      const stopListening = want.signals.map((signal) => onAbort(signal, giveUp));
      const place = earlierUntilMs === undefined ? this.waiters.join(waiter) : this.waiters.joinAtFront(waiter);
    });
  }
}

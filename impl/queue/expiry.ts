import { ignore } from "../errors.js";
import { mayExpire } from "../format/stamp.js";
import { Alarm } from "./alarm.js";
import type { Engine } from "./engine.js";
import type { Executor } from "./executor.js";
import { Fetch, type Want } from "./fetch.js";

const NOTHING: Want = { max: 0, maxBytes: 0, waitMs: 0, signals: [], hasCallersSignal: false };

/** Drops expired messages from the head even if nobody fetches, to free their disk space. */
export class Expiry {
  private readonly alarm: Alarm;
  /** The message that the alarm is set for. */
  private watchedId = -1;
  private isStopped = false;

  constructor(
    private readonly engine: Engine,
    private readonly executor: Executor,
    private readonly onDropped: () => void,
  ) {
    this.alarm = new Alarm(engine.clock, false, () => this.sweep());
  }

  /** Call when the head may have changed. */
  watchHead(): void {
    const head = this.engine.head();
    if (head === undefined || !mayExpire(head.stamp)) {
      this.watchedId = -1;
      this.alarm.setFor(Number.POSITIVE_INFINITY);
    } else if (head.id !== this.watchedId) this.sweep();
  }

  stop(): void {
    this.isStopped = true;
    this.alarm.stop();
  }

  /** A failed read is ignored here. The next fetch will report it. */
  private sweep(): void {
    const fetch = new Fetch(this.engine, NOTHING);
    const act = (): void => {
      if (this.isStopped) return;
      this.watchedId = this.engine.head()?.id ?? -1;
      this.alarm.setFor(fetch.nextDeadline);
      if (fetch.expired > 0) this.onDropped();
      fetch.finish();
    };
    this.executor.run({ prepare: () => (this.isStopped ? undefined : fetch.fill()), act }).catch(ignore);
  }
}

import { ignore } from "../errors.js";
import { Alarm } from "./alarm.js";
import { BacklogCompactor } from "./backlog-compactor.js";
import type { Engine } from "./engine.js";
import type { Executor } from "./executor.js";
import { Expiry } from "./expiry.js";

// Half of the 100 ms that is promised for acks.
const TICK_MS = 50;
const FIRST_RETRY_MS = 100;
const LONGEST_RETRY_MS = 1000;
// A queue is idle once it has gone unused between two checks, which are this far apart.
const IDLE_LOOK_MS = 750;

/** Background work: making acks durable, finishing writes, and freeing disk space and memory. */
export class Upkeep {
  private readonly tick: Alarm;
  private readonly retry: Alarm;
  private readonly afterRetry: Alarm;
  private readonly idleLook: Alarm;
  private readonly expiry: Expiry;
  private readonly backlog: BacklogCompactor;
  private retryMs = FIRST_RETRY_MS;
  private wasUsed = false;
  private nextIdAtTick = -1;
  private isFailing = false;
  private isResting = false;
  private nextFlush: { readonly confirming: Promise<void> | undefined; readonly done: Promise<void> } | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly executor: Executor,
  ) {
    this.expiry = new Expiry(engine, executor, () => this.noteUse());
    this.backlog = new BacklogCompactor(engine, executor);
    this.tick = new Alarm(engine.clock, true, () => this.onTick());
    // A shortage may never end, so retries must not keep the process alive.
    this.retry = new Alarm(engine.clock, false, () => this.commit().then(() => this.afterRetry.set(0), ignore));
    this.afterRetry = new Alarm(engine.clock, false, () => this.onTick());
    this.idleLook = new Alarm(engine.clock, false, () => this.onIdleLook());
    // Recovery has opened files and filled buffers, which must be released even if no call follows.
    if (engine.store.ids.next > 0) this.idleLook.set(IDLE_LOOK_MS);
    // A browse, an aborted fetch or a retried write opens files too, though it moves no message.
    engine.store.onOpen(() => this.isResting || this.idleLook.set(IDLE_LOOK_MS));
  }

  /** Call whenever a message moves. */
  noteUse(): void {
    this.tick.set(TICK_MS);
    if (this.wasUsed) return;
    this.wasUsed = true;
    this.idleLook.set(IDLE_LOOK_MS);
  }

  /** Makes the acks so far durable. If it fails for a shortage, it is tried again until it succeeds. */
  commit(write: Promise<void> = this.engine.store.commit()): Promise<void> {
    return write.then(
      () => {
        this.retryMs = FIRST_RETRY_MS;
      },
      (error) => {
        this.retryLater();
        throw error;
      },
    );
  }

  /** Calls in one turn of the event loop share a flush, unless they have different publishes to wait for. */
  flush(): Promise<void> {
    const { confirming } = this.engine.store;
    if (this.nextFlush !== undefined && this.nextFlush.confirming === confirming) return this.nextFlush.done;
    const done = this.engine.clock.nextTurn().then(() => {
      if (this.nextFlush?.done === done) this.nextFlush = undefined;
      return this.flushNow(confirming);
    });
    this.nextFlush = { confirming, done };
    return done;
  }

  private async flushNow(publishes: Promise<void> | undefined): Promise<void> {
    const { store } = this.engine;
    const write = store.commitCheaply();
    const hasFailed = write && this.commit(write).then(ignore, () => true);
    // A failed publish is thrown below, after the rest of the flush.
    await publishes?.catch(ignore);
    const mustRetry = hasFailed !== undefined && (await hasFailed);
    await store.reclaim("flush");
    if (store.isBacklogSparse) await this.backlog.compact();
    // Reclaiming may have freed the space that the commit lacked.
    if (mustRetry) await this.commit();
    await this.engine.trimMemory(false);
    await publishes;
    store.failures.requireNone();
  }

  async finishPaging(): Promise<void> {
    const { store } = this.engine;
    await store.paging.finishWriting();
    await this.engine.trimMemory(false);
    if (store.paging.spillRefusal !== undefined) throw store.paging.spillRefusal;
  }

  /** Closes every file, even if it rejects. No call may follow. */
  async close(): Promise<void> {
    const { engine } = this;
    this.stop();
    const [flushed] = await Promise.allSettled([this.flush()]);
    try {
      await engine.withdraw().catch(ignore);
      await engine.store.close();
    } finally {
      await this.abandon();
    }
    if (flushed.status === "rejected") throw flushed.reason;
  }

  async abandon(): Promise<void> {
    this.stop();
    await this.engine.reader.ahead.idle();
    await this.engine.store.release();
  }

  private stop(): void {
    for (const alarm of [this.tick, this.retry, this.afterRetry, this.idleLook, this.expiry]) alarm.stop();
  }

  private onTick(): void {
    const { store } = this.engine;
    this.expiry.watchHead();
    // While publishes continue, each write is a proof of the one before, so the journal is needed only once they stop.
    if (store.ids.next === this.nextIdAtTick) store.prove();
    this.nextIdAtTick = store.ids.next;
    if (store.isUnproven || store.confirming !== undefined) this.tick.set(TICK_MS);
    // Commit separately, so that acks do not wait behind a long compaction.
    void this.inBackground(Promise.all([this.commit(), store.reclaim("background")]));
  }

  private onIdleLook(): void {
    if (this.wasUsed || this.engine.store.confirming !== undefined) {
      this.wasUsed = false;
      this.idleLook.set(IDLE_LOOK_MS);
    } else void this.inBackground(this.rest());
  }

  private async rest(): Promise<void> {
    this.isResting = true;
    try {
      await this.engine.store.rest();
    } finally {
      this.isResting = false;
      // A browse may have overlapped the rest. From here on, opening a file sets the alarm again.
      if (this.engine.store.closeIdleFiles()) this.idleLook.set(IDLE_LOOK_MS);
      // Read buffers are a little larger than `memoryBytes` says. A call that is under way may still need them.
      if (!this.executor.busy) this.engine.reader.dropAll();
      await this.engine.trimMemory(true);
    }
  }

  private retryLater(): void {
    if (this.engine.store.failures.fatal !== undefined || this.retry.isSet) return;
    this.retry.set(this.retryMs);
    this.retryMs = Math.min(2 * this.retryMs, LONGEST_RETRY_MS);
  }

  /** A failure that lasts is reported once, not at each try. */
  private async inBackground(work: Promise<unknown>): Promise<void> {
    try {
      await work;
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing) this.engine.store.failures.report(error);
      this.isFailing = true;
    }
  }
}

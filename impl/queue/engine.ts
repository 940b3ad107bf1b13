import { assume } from "../errors.js";
import type { ChunkPool } from "../files/chunks.js";
import { HeldSet } from "../lanes/held-set.js";
import { Lanes } from "../lanes/lanes.js";
import { Pager } from "../lanes/pager.js";
import type { Held } from "../store/index.js";
import { Reader, type Run, type Store, scavengeIfDue } from "../store/index.js";
import type { Totals } from "../types.js";
import { Clock } from "./clock.js";
import type { Settings } from "./settings.js";

/** The lanes in RAM, joined to the store on disk. Each change that must reach both is made here. */
export class Engine {
  readonly lanes: Lanes;
  readonly held: HeldSet;
  readonly reader: Reader;
  readonly pager: Pager;
  readonly clock: Clock;
  readonly openedAtMs: number;
  readonly deliveredBelow: number;
  readonly totals: { -readonly [name in keyof Totals]: number } = {
    published: 0,
    delivered: 0,
    acked: 0,
    requeued: 0,
    buried: 0,
    revived: 0,
    purged: 0,
    expired: 0,
  };

  constructor(
    readonly store: Store,
    readonly pool: ChunkPool,
    settings: Settings,
  ) {
    this.clock = new Clock(settings.disk);
    this.openedAtMs = this.clock.wallMs();
    this.deliveredBelow = store.ids.deliveredBelow;
    this.lanes = new Lanes(store.delta, settings.pageEntries);
    this.held = new HeldSet(store.liveness, store.marks);
    this.reader = new Reader(this.lanes.q3, store.delta, pool);
    this.pager = new Pager(settings.memoryLimit, settings, this.lanes, this.held, store, this.reader);
    this.lanes.refill();
    this.reader.ahead.budgetBytes = this.pager.readAheadBudget;
  }

  get ready(): number {
    return this.lanes.messages + this.held.returned.size;
  }

  get hasDue(): boolean {
    const { delayed } = this.held;
    return delayed.size > 0 && (delayed.head() as Held).dueAt <= this.clock.wallMs();
  }

  /** The ready message with the lowest id, or the run that it begins. */
  head(): Held | Run | undefined {
    const returned = this.held.returned.head();
    const run = this.lanes.head();
    return returned === undefined || (run !== undefined && run.id < returned.id) ? run : returned;
  }

  releaseDue(): void {
    if (this.hasDue) this.held.release(this.clock.wallMs());
  }

  ack(ids: readonly number[]): void {
    this.held.ack(ids);
    this.pager.limitLoans();
    this.totals.acked += ids.length;
    scavengeIfDue();
  }

  requeue(ids: readonly number[], delayMs: number): void {
    this.held.requeue(ids, delayMs > 0 ? Math.max(this.clock.wallMs(), 0) + delayMs : 0);
    this.totals.requeued += ids.length;
    if (delayMs > 0) this.balance();
  }

  bury(ids: readonly number[], reason: string): void {
    this.held.bury(ids, reason);
    this.totals.buried += ids.length;
    this.balance();
  }

  /** Gives how many it revived. */
  revive(ids: readonly number[] = Array.from(this.held.buried, ({ id }) => id)): number {
    this.held.revive(ids);
    this.totals.revived += ids.length;
    return ids.length;
  }

  /** Call after messages join or leave the lanes: updates the store's head, and pages out to meet the memory limit. */
  balance(): void {
    const { store, lanes } = this;
    const head = lanes.head();
    assume(head !== undefined || lanes.messages + lanes.memoryBytes === 0, "lanes that have no head hold nothing");
    store.liveness.advanceTo(head?.id ?? store.ids.next);
    this.pager.enforce();
    this.pager.limitLoans();
    store.paging.writeBehind();
  }

  /** A fetch may also have filled the read buffers, so those are trimmed first. */
  balanceAfterFetch(): void {
    const { held, reader, pager } = this;
    reader.ahead.budgetBytes = pager.readAheadBudget;
    reader.settle(held.returned.size > 0);
    this.balance();
  }

  setMemoryLimit(bytes: number): void {
    const { pager, reader } = this;
    pager.limit = bytes;
    this.pool.fit(bytes);
    reader.ahead.budgetBytes = pager.readAheadBudget;
    if (reader.bytes > reader.ahead.budgetBytes) reader.dropAll();
    this.balance();
  }

  /** Gives how many were ready. */
  purge(): number {
    const { store, ready } = this;
    this.lanes.purge();
    this.reader.dropAll();
    store.purge();
    this.held.purgeReturned();
    this.pager.limitLoans();
    this.totals.purged += ready;
    return ready;
  }

  /** Removes the publishes whose write failed for a shortage. No fetch or publish may run meanwhile. */
  withdraw(): Promise<void> {
    return this.store.withdraw((fromId, outOfDelta, waiting) => {
      this.reader.dropAll();
      this.lanes.withdraw(fromId, outOfDelta);
      this.held.withdraw(waiting);
      this.balance();
    });
  }

  /** Gives whether it finished with any sparse file. No fetch or publish may run meanwhile. */
  compactBacklog(mostFiles: number): Promise<boolean> {
    return this.store.compactBacklog(mostFiles, (move) => {
      this.reader.dropAll();
      this.lanes.move(move);
      this.balance();
    });
  }

  /** Releases the memory that `memoryBytes` does not count. A queue that is not idle keeps one chunk. */
  trimMemory(isIdle: boolean): Promise<void> | undefined {
    this.held.bodies.endLoans();
    if (isIdle) this.lanes.shrinkWrap(this.pool);
    return this.pool.trim(!isIdle) ? this.clock.nextTurn() : undefined;
  }
}

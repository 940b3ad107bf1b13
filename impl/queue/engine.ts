import type { ChunkPool } from "../files/chunks.js";
import type { Held } from "../lanes/held.js";
import { HeldSet } from "../lanes/held-set.js";
import { Lanes } from "../lanes/lanes.js";
import { Pager } from "../lanes/pager.js";
import { Reader, type Store } from "../store/index.js";
import type { Settings } from "./settings.js";

/** The lanes in RAM, joined to the store on disk. Each change that must reach both is made here. */
export class Engine {
  readonly lanes: Lanes;
  readonly held: HeldSet;
  readonly reader: Reader;
  readonly pager: Pager;

  constructor(
    readonly store: Store<Held>,
    private readonly pool: ChunkPool,
    settings: Settings,
  ) {
    this.lanes = new Lanes(store.delta, settings.pageEntries);
    this.held = new HeldSet(store.liveness);
    this.reader = new Reader(this.lanes.q3, store.delta);
    this.pager = new Pager(settings.memoryLimit, settings, this.lanes, this.held, store, {
      files: () => store.files,
      gaps: () => store.liveness.deadAtOpen.count,
      readAheadBytes: () => this.reader.bytes,
      dropReadAhead: () => this.reader.dropAll(),
    });
    this.lanes.refill();
    this.reader.ahead.budgetBytes = this.pager.readAheadBudget;
  }

  get ready(): number {
    return this.lanes.messages + this.held.returned.all.length;
  }

  /** After messages have joined or left the lanes: tells the store where the head is, and pages out. */
  balance(): void {
    const { store } = this;
    store.liveness.headId = this.lanes.head()?.id ?? store.ids.next;
    this.pager.enforce();
    store.writeBehind();
  }

  /** After a fetch, which may have read, and may have left bodies in chunks. */
  balanceAfterFetch(): void {
    const { held, reader, pager } = this;
    reader.ahead.budgetBytes = pager.readAheadBudget;
    reader.settle(held.returned.all.length > 0);
    if (held.borrowedBytes > pager.loanBudget) held.endLoans();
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

  purge(): void {
    const { store } = this;
    this.lanes.purge();
    this.held.purgeReturned();
    this.reader.dropAll();
    store.liveness.markDeadUpTo(store.ids.next);
  }

  /** Takes back the publishes that a shortage rejected. No fetch or publish may run meanwhile. */
  withdraw(): Promise<void> {
    return this.store.withdraw((fromId, outOfDelta) => {
      this.reader.dropAll();
      this.lanes.withdraw(fromId, outOfDelta);
      this.balance();
    });
  }

  /** Lets go of the memory that `memoryBytes` does not count. A queue that is not idle keeps one chunk. */
  trimMemory(isIdle: boolean): void {
    this.held.endLoans();
    if (isIdle) this.lanes.shrinkWrap(this.pool);
    this.pool.trim(isIdle ? 0 : 1);
  }
}

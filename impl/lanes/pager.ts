import { COSTS } from "../costs.js";
import type { Held } from "../store/index.js";
import { RUN_BYTES, type Run } from "../store/index.js";
import { copyBodyOf } from "./held-bodies.js";
import type { HeldSet } from "./held-set.js";
import type { Evict, Lanes } from "./lanes.js";

// Page out a little more than is needed, so that the next few publishes need not page at all.
const STRIDE_SHARE = 1 / 1024;
const MOST_STRIDE_BYTES = 64 * 2 ** 10;
const LEAST_KEPT_INDEX_BYTES = 2 * 2 ** 10;
const MOST_KEPT_INDEX_BYTES = 64 * 2 ** 10;
const MOST_LOAN_BYTES = 16 * 2 ** 20;

/** What paging needs of the store. None of it starts I/O. */
export interface PagingStore {
  readonly usage: { readonly memoryBytes: number };
  /** Where transient bodies are staged when they are paged out. */
  readonly paging: {
    spillRun(source: "q1" | "q4", alphas: Run): Run[];
    spillHeld(message: Held, body: Uint8Array): void;
  };
}

/** The buffers that bodies were read into. */
export interface ReadBuffers {
  readonly bytes: number;
  dropAll(): void;
}

export interface PagingSettings {
  readonly pageEntries: number;
  readonly readAheadBytes: number;
}

/** The paging policy: how many messages the lanes move, so that memory stays within the limit. */
export class Pager {
  private readonly evictQ1: Evict;
  private readonly evictQ4: Evict;
  private readonly evictHeld: (message: Held) => void;

  constructor(
    public limit: number,
    private readonly settings: PagingSettings,
    private readonly lanes: Lanes,
    private readonly held: HeldSet,
    private readonly store: PagingStore,
    private readonly readBuffers: ReadBuffers,
  ) {
    const { paging } = store;
    this.evictQ1 = (run) => (run.persistent ? [run] : paging.spillRun("q1", run));
    this.evictQ4 = (run) => (run.persistent ? [run] : paging.spillRun("q4", run));
    this.evictHeld = (message) => message.block ?? paging.spillHeld(message, copyBodyOf(message));
  }

  get memoryBytes(): number {
    return this.lanes.memoryBytes + this.held.bodies.bytes + this.readBuffers.bytes + this.fixedBytes;
  }

  /** The RAM for read-ahead. Even a tiny limit allows two index pages; q3 needs one, so read-ahead gets the other. */
  get readAheadBudget(): number {
    const room = Math.max(this.limit - this.fixedBytes - this.pageBytes, this.pageBytes);
    return Math.min(this.settings.readAheadBytes, this.limit / 4, room);
  }

  /** Call when held bodies come or go. Until the next flush, they may pin a little RAM on top of the limit. */
  limitLoans(): void {
    const { bodies } = this.held;
    if (bodies.pinnedBytes > this.loanBudget) bodies.endLoans();
  }

  /** Call before a fetch. Only the last one's bodies may pass the budget, so that `endLoans` never has much to copy. */
  limitOldLoans(): void {
    const { bodies } = this.held;
    if (bodies.borrowedBytes > this.loanBudget) bodies.endLoans();
  }

  /** Pages out held bodies, then alphas, then index entries, and stops just under the limit. */
  enforce(): void {
    if (this.memoryBytes <= this.limit) return;
    const { lanes, held } = this;
    while (held.bodies.count > 0 && this.excess > 0) held.pageOut(this.evictHeld);
    while (lanes.alphas > 0) {
      const bytes = this.excess - this.spareIndexBytes;
      if (bytes <= 0) break;
      if (lanes.q1.runs > 0) lanes.pageOutQ1(bytes, this.evictQ1);
      // Spilling transient bodies from q4 creates a new run, so free that run's RAM too.
      else lanes.pageOutQ4(bytes + (lanes.q4.tail()?.persistent ? 0 : RUN_BYTES), this.evictQ4);
    }
    while (this.excess > 0 && lanes.roll(this.excess));
    if (this.readBuffers.bytes > this.readAheadBudget) this.readBuffers.dropAll();
  }

  private get loanBudget(): number {
    return Math.min(this.limit / 8, MOST_LOAN_BYTES);
  }

  /** What no paging can free. */
  private get fixedBytes(): number {
    return this.held.entryBytes + this.store.usage.memoryBytes;
  }

  private get pageBytes(): number {
    return this.settings.pageEntries * COSTS.entryBytes;
  }

  private get excess(): number {
    return this.memoryBytes - this.limit + Math.floor(Math.min(this.limit * STRIDE_SHARE, MOST_STRIDE_BYTES));
  }

  /**
   * The RAM that moving index entries into delta is sure to free. Ignoring it would let a growing index push out every
   * alpha first. Only half counts, since the new index files take RAM too.
   */
  private get spareIndexBytes(): number {
    const kept = Math.min(Math.max(this.limit / 16, LEAST_KEPT_INDEX_BYTES), MOST_KEPT_INDEX_BYTES);
    return Math.max(0, this.lanes.rollableBytes - kept) / 2;
  }
}

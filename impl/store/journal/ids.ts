import { assume } from "../../errors.js";
import type { Counters } from "../../format/change.js";

// Ids are reserved far ahead, so that a transient publish almost never waits for the disk.
const RESERVED_IDS = 2 ** 24;

type IdCounters = Pick<Counters, "nextId" | "deliveredBelow">;

/** Which ids have been given out and reserved. */
export class Ids {
  next: number;
  /** Messages below this id may have had a delivery that a crash kept from being counted. */
  readonly deliveredBelow: number;
  /** Ids below this are durably reserved, and safe to give out. */
  reservedBelow: number;
  /** Whether a reservation still has to be written to the journal. */
  hasChanged = false;
  private wantedBelow: number;
  private isReserving = false;

  constructor({ nextId, deliveredBelow }: IdCounters) {
    this.next = nextId;
    this.deliveredBelow = deliveredBelow;
    this.reservedBelow = nextId;
    this.wantedBelow = nextId;
  }

  get isRunningLow(): boolean {
    return this.wantedBelow - this.next < RESERVED_IDS / 2;
  }

  canGive(count: number): boolean {
    return this.next + count <= this.reservedBelow;
  }

  /** Gives the first of `count` new ids. */
  give(count: number): number {
    assume(this.canGive(count), "ids are reserved before they are given");
    this.next += count;
    return this.next - count;
  }

  /** Durably reserves `count` more ids, plus a margin. */
  async reserve(count: number, commit: () => Promise<void>): Promise<void> {
    const wanted = Math.max(this.wantedBelow, this.next + count + RESERVED_IDS);
    this.wantedBelow = wanted;
    this.isReserving = true;
    this.hasChanged = true;
    await commit();
    this.reservedBelow = wanted;
  }

  /** For a clean close: gives the unused ids back, and stops treating messages as possibly delivered. */
  release(): void {
    this.wantedBelow = this.next;
    this.isReserving = false;
  }

  takeCounters(): IdCounters {
    this.hasChanged = false;
    // While the queue is open, any reserved id may be delivered before the journal records that.
    return { nextId: this.wantedBelow, deliveredBelow: this.isReserving ? this.wantedBelow : this.deliveredBelow };
  }
}

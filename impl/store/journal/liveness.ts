import type { Held } from "../../lanes/held.js";
import type { HeldSet } from "../../lanes/held-set.js";
import { addRange, IdRanges } from "../../format/id-ranges.js";
import type { Change, JournalState } from "../../format/journal.js";

// Ids are reserved far ahead, so that a transient publish almost never waits for the disk.
const RESERVED_IDS = 2 ** 24;

/** Which ids have been given out, delivered and acked, and how much of that the journal has yet to hear. */
export class Ledger {
  nextId: number;
  deliveredBelow: number;
  /** Ids below this are durably reserved, and safe to give out. */
  reservedBelow: number;
  /** What was dead at the open. It matters until the head of the queue has passed it. */
  recovered: IdRanges;
  /** The first id in the lanes. Below it, only held messages are alive. */
  headId: () => number = () => 0;
  private wantedBelow: number;
  private reserving = false;
  private reservationChanged = false;
  private acked: number[] = [];
  /** Set when saying what is alive has become shorter than saying what died. */
  private manyDied = false;

  constructor(
    state: JournalState,
    private readonly held: HeldSet,
  ) {
    this.nextId = state.nextId;
    this.deliveredBelow = state.deliveredBelow;
    this.reservedBelow = state.nextId;
    this.wantedBelow = state.nextId;
    this.recovered = state.dead;
  }

  get changed(): boolean {
    return this.acked.length > 0 || this.manyDied || this.reservationChanged;
  }

  /** Messages below this id may have died or moved. */
  get reachedId(): number {
    return Math.max(this.headId(), this.recovered.endId);
  }

  get isRunningLow(): boolean {
    return this.wantedBelow - this.nextId < RESERVED_IDS / 2;
  }

  get mostRanges(): number {
    return this.held.count + this.recovered.count;
  }

  /** Asks for `count` ids and a margin. Call the result once the journal has committed. */
  reserve(count: number): () => void {
    const wanted = Math.max(this.wantedBelow, this.nextId + count + RESERVED_IDS);
    this.wantedBelow = wanted;
    this.reserving = true;
    this.reservationChanged = true;
    return () => {
      this.reservedBelow = wanted;
    };
  }

  /** A clean close gives the unused ids back, and says exactly what was delivered. */
  release(): void {
    this.wantedBelow = this.nextId;
    this.reserving = false;
  }

  ack(messages: readonly Held[]): void {
    if (this.manyDied) return;
    for (let first = 0, next = 1; first < messages.length; first = next++) {
      const { id, persistent } = messages[first] as Held;
      if (!persistent) continue;
      while (next < messages.length && isPersistent(messages[next] as Held, id + next - first)) next++;
      addRange(this.acked, id, id + next - first);
    }
    if (this.acked.length > 2 * this.mostRanges + 2) this.allButHeldDied();
  }

  allButHeldDied(): void {
    this.manyDied = true;
    this.acked = [];
  }

  forgetPassedGaps(): void {
    if (this.recovered.count > 0 && this.headId() >= this.recovered.endId) this.recovered = new IdRanges();
  }

  takeChange(): Change {
    if (this.manyDied || this.reservationChanged) return this.takeWhole();
    return { dead: new IdRanges(this.acked.splice(0)) };
  }

  takeWhole(): Change {
    const dead = this.recovered.toBounds();
    let from = 0;
    for (const id of this.held.persistentIds()) {
      addRange(dead, from, id);
      from = id + 1;
    }
    addRange(dead, from, this.headId());
    this.acked = [];
    this.manyDied = false;
    this.reservationChanged = false;
    // While ids are reserved, any message may be delivered without the journal hearing of it.
    const deliveredBelow = this.reserving ? this.wantedBelow : this.deliveredBelow;
    return { nextId: this.wantedBelow, deliveredBelow, dead: new IdRanges(dead) };
  }
}

function isPersistent(message: Held, id: number): boolean {
  return message.id === id && message.persistent;
}

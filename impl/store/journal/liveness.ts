import { assume } from "../../errors.js";
import { addRange, type IdRange, IdRanges } from "../../format/id-ranges.js";
import type { Held } from "./held.js";
import { HeldList } from "./held-list.js";

/**
 * Tracks which messages are live: the ids from the lanes' head on that were not gone at the open, and the held
 * messages (those outside the lanes) that are not gone. A message is gone once it is acked, purged or expired.
 */
export class Liveness {
  /** How many are held and not gone. */
  count = 0;
  private head = 0;
  private readonly passed = new HeldList();
  /** Held messages that the head has not reached yet: delayed ones, and those that the open found parked. */
  private readonly ahead = new HeldList();
  /** The start and end of each range of ids that has gone since the last journal write. */
  private newlyGone: number[] = [];

  constructor(
    /** The ids that were already gone at the open. Needed until the head has passed them. */
    public goneAtOpen: IdRanges,
  ) {}

  /** Below this id, only held messages are live. */
  get headId(): number {
    return this.head;
  }

  get hasChanged(): boolean {
    return this.newlyGone.length > 0;
  }

  /** The ids that have gone since the last journal write, if they are one range. */
  get loneNewlyGone(): IdRange | undefined {
    const { newlyGone } = this;
    return newlyGone.length === 2 ? { firstId: newlyGone[0] as number, endId: newlyGone[1] as number } : undefined;
  }

  get hasAnyAhead(): boolean {
    return this.ahead.length > 0;
  }

  /** Messages below this id may have gone or moved. */
  get reachedId(): number {
    return Math.max(this.head, this.goneAtOpen.endId);
  }

  get mostRanges(): number {
    return this.count + this.goneAtOpen.count;
  }

  /** Call when no message below `id` is left in the lanes. */
  advanceTo(id: number): void {
    if (id <= this.head) return;
    this.head = id;
    while (this.ahead.firstId < id) this.passed.push(this.ahead.shift());
  }

  /** Records that the message at the head has left the lanes. */
  take(message: Held): void {
    assume(message.id >= this.head, "messages leave the lanes in id order");
    this.advanceTo(message.id);
    this.passed.push(message);
    this.count++;
    this.head = message.id + 1;
  }

  /** For a message that does not enter the lanes. Its id must be the highest held so far. */
  takeAhead(message: Held): void {
    this.ahead.push(message);
    this.count++;
  }

  find(id: number): Held | undefined {
    return (id < this.head ? this.passed : this.ahead).find(id);
  }

  /** Visits the held messages from `id` on, in order, until `visit` gives false. */
  each(id: number, visit: (message: Held) => unknown): void {
    if (this.passed.every(id, visit)) this.ahead.every(id, visit);
  }

  markGone(messages: readonly Held[]): void {
    let firstId = 0;
    let endId = 0;
    for (let index = 0; index < messages.length; index++) {
      const message = messages[index] as Held;
      message.state = "gone";
      message.moveTo(undefined);
      if (!message.persistent) continue;
      if (message.id !== endId) {
        addRange(this.newlyGone, firstId, endId);
        firstId = message.id;
      }
      endId = message.id + 1;
    }
    addRange(this.newlyGone, firstId, endId);
    this.count -= messages.length;
    if (this.passed.length + this.ahead.length <= 1.5 * this.count) return;
    if (this.count === 0) this.passed.clear();
    else this.passed.sweep();
    if (this.ahead.length > 0) this.ahead.sweep();
  }

  /** Marks every message in the lanes as gone. All of them must be below `endId`. */
  markGoneUpTo(endId: number): void {
    let from = this.head;
    this.ahead.every(from, ({ id }) => {
      addRange(this.newlyGone, from, id);
      from = id + 1;
    });
    addRange(this.newlyGone, from, endId);
    this.advanceTo(endId);
  }

  /** For a held message that is no longer stored. It is gone for the next open, along with its mark. */
  markUnstored({ id }: Held): void {
    addRange(this.newlyGone, id, id + 1);
  }

  forgetPassedGaps(): void {
    if (this.goneAtOpen.count > 0 && this.head >= this.goneAtOpen.endId) this.goneAtOpen = new IdRanges();
  }

  takeNewlyGone(): IdRanges {
    return new IdRanges(this.newlyGone.splice(0));
  }

  takeAllGone(): IdRanges {
    this.newlyGone = [];
    const later = this.goneAtOpen.boundsFrom(this.head);
    const bounds = new Float64Array(2 * this.count + 2 + later.length);
    let filled = 0;
    let from = 0;
    const addUpTo = (endId: number): void => {
      if (from >= endId) return;
      bounds[filled++] = from;
      bounds[filled++] = endId;
    };
    this.passed.every(0, ({ id, isStored }) => {
      if (!isStored) return;
      addUpTo(id);
      from = id + 1;
    });
    addUpTo(this.head);
    bounds.set(later, filled);
    return new IdRanges(bounds.subarray(0, filled + later.length));
  }
}

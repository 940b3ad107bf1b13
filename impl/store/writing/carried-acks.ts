import { MOST_NOTED_IDS } from "../../format/ack-note.js";
import type { IdRange } from "../../format/id-ranges.js";
import type { Journal } from "../journal/journal.js";

/**
 * Tracks acks that are noted in a log write, which saves a journal write. That is possible only when they are one range
 * of ids, and the journal has no other change to a message pending.
 */
export class CarriedAcks {
  private durable: IdRange | undefined;
  private writing: IdRange | undefined;

  constructor(private readonly journal: Journal) {}

  /** The acks that a write could note if it began now. */
  get offer(): IdRange | undefined {
    const range = this.journal.soleChange;
    return range !== undefined && range.endId - range.firstId <= MOST_NOTED_IDS ? range : undefined;
  }

  isDurable(range: IdRange): boolean {
    return covers(this.durable, range);
  }

  isOnItsWay(range: IdRange): boolean {
    return covers(this.writing, range);
  }

  began(range: IdRange | undefined): void {
    this.writing = range;
  }

  succeeded(): void {
    this.durable = this.writing ?? this.durable;
  }
}

function covers(outer: IdRange | undefined, inner: IdRange): boolean {
  return outer !== undefined && outer.firstId <= inner.firstId && outer.endId >= inner.endId;
}

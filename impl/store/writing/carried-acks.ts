import { MOST_NOTED_IDS } from "../../format/ack-note.js";
import type { IdRange } from "../../format/id-ranges.js";
import type { Journal } from "../journal/journal.js";

/** The acks that ride in the log's writes. They do if they are one range of ids, and all that the journal has to hear. */
export class CarriedAcks {
  private durable: IdRange | undefined;
  private writing: IdRange | undefined;

  constructor(private readonly journal: Journal) {}

  /** What a write that began now would carry. */
  get offer(): IdRange | undefined {
    const range = this.journal.onlyNews;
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

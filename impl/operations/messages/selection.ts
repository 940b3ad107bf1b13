import type { Mark } from "../../format/change.js";
import type { Header } from "../../format/frame.js";
import type { IdRanges } from "../../format/id-ranges.js";
import type { JournalState } from "../../format/journal.js";
import { impliedMark } from "../../format/marks.js";
import { eachRecordOfFrame } from "../../format/records.js";
import { type Stamp, timeOf } from "../../format/stamp.js";
import { toStoredMessage } from "../../queue/browse.js";
import type { BrowseSource, StoredMessage } from "../../types.js";
import { allBut, setOf } from "../ranges.js";

/** The messages that are in one state, according to one snapshot of the journal. */
export class Selection {
  /** Every id but those that a mark puts in this state. */
  private readonly unmarked: IdRanges;

  constructor(
    readonly state: JournalState,
    private readonly from: BrowseSource,
    private readonly nowMs: number,
  ) {
    const ids = [...state.marks.values()].filter((mark) => this.sourceOf(mark) === from).map(({ id }) => id);
    this.unmarked = allBut(setOf(ids));
  }

  /** If false, no id in the range is selected. `stamp` is the stamp that they share, if it is known. */
  mayHave(firstId: number, endId: number, stamp?: Stamp): boolean {
    if (this.state.gone.countOutside(firstId, endId) === 0) return false;
    const isImplied =
      stamp === undefined ? this.from !== "dead" : this.sourceOf(impliedMark(firstId, stamp, 0)) === this.from;
    return isImplied || this.unmarked.countOutside(firstId, endId) > 0;
  }

  /** Adds the selected messages of an intact block, from `firstId` on. Their bodies are views of `frame`. */
  pick(frame: Buffer, header: Header, firstId: number, picked: StoredMessage[]): void {
    const { from, nowMs } = this;
    const { gone, marks, takenBelow } = this.state;
    eachRecordOfFrame(frame, header, (id, stored, stamp) => {
      if (id < firstId || gone.has(id)) return;
      const mark = marks.get(id) ?? impliedMark(id, stamp, takenBelow);
      if (this.sourceOf(mark) !== from) return;
      const current = from !== "delayed" && mark.dueAt > 0 ? { ...mark, dueAt: 0 } : mark;
      const message = toStoredMessage(current, stamp, true, stored, timeOf(stamp) || nowMs);
      if (from !== "ready" || (message.expiresAt ?? Infinity) > nowMs) picked.push(message);
    });
  }

  private sourceOf({ dueAt, reason }: Mark): BrowseSource {
    if (reason !== undefined) return "dead";
    return dueAt > this.nowMs ? "delayed" : "ready";
  }
}

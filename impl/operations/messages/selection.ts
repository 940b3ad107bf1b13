import type { IdRanges } from "../../format/id-ranges.js";
import { impliedMark } from "../../format/marks.js";
import { type Stamp, timeOf } from "../../format/stamp.js";
import { toStoredMessage } from "../../queue/browse.js";
import { allBut, type JournalState, type Mark, type Selection, setOf } from "../../store/offline/index.js";
import type { BrowseSource, StoredMessage } from "../../types.js";

/** The messages that are in one state, according to one snapshot of the journal. */
export class SourceSelection implements Selection {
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

  mayHave(firstId: number, endId: number, stamp?: Stamp): boolean {
    if (this.state.gone.countOutside(firstId, endId) === 0) return false;
    const isImplied =
      stamp === undefined ? this.from !== "dead" : this.sourceOf(impliedMark(firstId, stamp, 0)) === this.from;
    return isImplied || this.unmarked.countOutside(firstId, endId) > 0;
  }

  pick(id: number, stored: Buffer, stamp: Stamp): StoredMessage | undefined {
    const { from, nowMs } = this;
    const { gone, marks, takenBelow } = this.state;
    if (gone.has(id)) return undefined;
    const mark = marks.get(id) ?? impliedMark(id, stamp, takenBelow);
    if (this.sourceOf(mark) !== from) return undefined;
    const current = from !== "delayed" && mark.dueAt > 0 ? { ...mark, dueAt: 0 } : mark;
    const message = toStoredMessage(current, stamp, true, stored, timeOf(stamp) || nowMs);
    return from !== "ready" || (message.expiresAt ?? Infinity) > nowMs ? message : undefined;
  }

  private sourceOf({ dueAt, reason }: Mark): BrowseSource {
    if (reason !== undefined) return "dead";
    return dueAt > this.nowMs ? "delayed" : "ready";
  }
}

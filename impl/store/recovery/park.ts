import { UNKNOWN_SIZE } from "../../format/frame.js";
import { impliedMark, isParked } from "../../format/marks.js";
import { KIND, kindOf } from "../../format/stamp.js";
import type { Block } from "../blocks/block.js";
import type { Run } from "../blocks/run.js";
import { Held } from "../journal/held.js";
import type { Liveness } from "../journal/liveness.js";
import type { Marks } from "../journal/marks.js";
import { HeldReader } from "../reading/held-reader.js";

const READ_BUDGET_BYTES = 4 * 2 ** 20;

/** Picks the delayed and buried messages out of those that an open finds, in id order. */
export class Parking {
  /** One above the highest id that a mark keeps out of the lanes. */
  readonly endId: number = 0;
  private readonly reader = new HeldReader();
  private found: Run[] = [];

  constructor(
    private readonly liveness: Liveness,
    private readonly marks: Marks,
  ) {
    for (const mark of marks.atOpen.values()) if (isParked(mark)) this.endId = Math.max(this.endId, mark.id + 1);
  }

  mayTakeFrom(run: Run): boolean {
    return kindOf(run.stamp) === KIND.delayed || run.id < this.endId;
  }

  /** Gives the parts of the run that belong in the lanes. The others wait for `takeFound`. */
  sift(run: Run): Run[] {
    if (!this.mayTakeFrom(run)) return [run];
    if (kindOf(run.stamp) === KIND.delayed) this.found.push(run);
    else {
      const staysOut = (id: number): boolean => {
        const mark = this.marks.atOpen.get(id);
        return mark !== undefined && isParked(mark);
      };
      for (const part of run.only(staysOut)) this.found.push(part);
      return run.only((id) => !staysOut(id));
    }
    return [];
  }

  async takeFound(): Promise<void> {
    const { reader, marks } = this;
    for (const run of this.found.splice(0)) {
      const block = run.block as Block;
      // Compaction needs each body's size, and the index gives that without a read only for a run of one message.
      const isAlone = run.count === 1 && run.headSize !== UNKNOWN_SIZE;
      let cursor = isAlone ? undefined : reader.find(run);
      if (cursor === "unread") {
        await reader.read(block, READ_BUDGET_BYTES);
        cursor = reader.find(run);
      }
      for (let id = run.id; id < run.endId; id++) {
        const guess = isAlone ? run.headSize : Math.ceil(block.length / run.count);
        const size = typeof cursor === "object" && cursor.seek(id) ? cursor.size : guess;
        const { attempts, dueAt, reason } = marks.atOpen.get(id) ?? impliedMark(id, run.stamp, marks.takenBelowAtOpen);
        const message = new Held(id, size, run.stamp, true, true, block);
        message.state = reason !== undefined ? "buried" : dueAt > 0 ? "delayed" : "returned";
        message.attempts = attempts;
        message.dueAt = dueAt;
        message.reason = reason;
        marks.atOpen.delete(id);
        this.liveness.takeAhead(message);
      }
    }
  }
}

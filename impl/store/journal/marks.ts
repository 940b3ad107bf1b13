import type { Change, Mark } from "../../format/change.js";
import type { JournalState } from "../../format/journal.js";
import { isParked } from "../../format/marks.js";
import { KIND, kindOf, timeOf } from "../../format/stamp.js";
import type { Held } from "./held.js";
import type { Liveness } from "./liveness.js";

type MarkChange = Pick<Change, "takenBelow" | "onTrial" | "marks">;

/** The attempts, due times and burials of persistent messages, and which of them the journal still has to record. */
export class Marks {
  /** What the open found, for the messages that have not been taken since. */
  readonly atOpen: Map<number, Mark>;
  /** The message that `work` was handling alone when the last process ended, or -1. */
  readonly blamedId: number;
  readonly takenBelowAtOpen: number;
  /** The bytes of burial reasons in the journal whose messages have been revived since the last checkpoint. */
  needlessBytes = 0;
  private takenBelow: number;
  private onTrial: number;
  private changed = new Set<Held>();
  /** The values last given to the journal. `unsure` holds the messages in that write, until it is durable. */
  private recorded: { takenBelow: number; onTrial: number };
  private unsure = new Set<Held>();
  private durableBelow: number;

  constructor(
    { marks, takenBelow, onTrial }: JournalState,
    private readonly liveness: Liveness,
  ) {
    this.atOpen = marks;
    this.blamedId = onTrial - 1;
    this.takenBelowAtOpen = takenBelow;
    this.takenBelow = takenBelow;
    this.durableBelow = takenBelow;
    this.onTrial = onTrial;
    this.recorded = { takenBelow, onTrial };
  }

  get hasChanged(): boolean {
    return this.changed.size > 0 || this.hasNewlyTaken || this.onTrial !== this.recorded.onTrial;
  }

  /** The deliveries that a message in the lanes has had. */
  attemptsOf(id: number): number {
    return id < this.takenBelowAtOpen ? (this.atOpen.get(id)?.attempts ?? 1) : 0;
  }

  /** Drops the marks of messages from `endId` on, which were delivered but never reached the disk. */
  dropFrom(endId: number): void {
    for (const id of this.atOpen.keys()) if (id >= endId) this.atOpen.delete(id);
  }

  /** Call once the open has parked its messages. Drops the marks below the head, and those of a single attempt. */
  dropNeedless(): void {
    for (const { id, attempts } of this.atOpen.values()) {
      if (id < this.liveness.headId || attempts === 1) this.atOpen.delete(id);
    }
  }

  /** Counts the delivery of a message that has just left the lanes. `takenBelow` records a first one, with no mark. */
  countFromLanes(message: Held): void {
    const { id } = message;
    message.attempts = this.attemptsOf(id) + 1;
    if (!message.persistent) return;
    if (id >= this.takenBelow) this.takenBelow = id + 1;
    else {
      this.atOpen.delete(id);
      this.changed.add(message);
    }
  }

  /** Counts the delivery of a message that was returned. */
  countAgain(message: Held): void {
    message.attempts++;
    this.note(message);
  }

  delay(message: Held, dueAt: number): void {
    message.dueAt = dueAt;
    this.note(message);
  }

  bury(message: Held, reason: string): void {
    message.reason = reason;
    this.note(message);
  }

  revive(message: Held): void {
    if (message.persistent) this.needlessBytes += Buffer.byteLength(JSON.stringify(message.reason));
    message.reason = undefined;
    message.attempts = 0;
    this.note(message);
  }

  forget(message: Held): void {
    if (this.changed.size > 0) this.changed.delete(message);
  }

  /** Whether a crash now could miss a delivery that the message has had. */
  isUncounted(message: Held): boolean {
    if (!message.persistent || message.attempts === 0) return false;
    const isImplied = kindOf(message.stamp) !== KIND.delayed;
    return (isImplied && message.id >= this.durableBelow) || this.changed.has(message) || this.unsure.has(message);
  }

  /** Records which message `work` is handling alone, if any. */
  putOnTrial(id: number | undefined): void {
    this.onTrial = id === undefined ? 0 : id + 1;
  }

  takeChange(): MarkChange {
    const { onTrial, recorded } = this;
    const takenBelow = this.hasNewlyTaken ? this.takenBelow : recorded.takenBelow;
    const change = {
      ...(takenBelow !== recorded.takenBelow && { takenBelow }),
      ...(onTrial !== recorded.onTrial && { onTrial }),
      marks: [...this.changed],
    };
    this.noteRecorded(takenBelow);
    return change;
  }

  /** If `isLean`, attempts past the first are left out. */
  takeAll(isLean: boolean): MarkChange {
    const { takenBelow, onTrial, atOpen, liveness } = this;
    const isNeeded = (mark: Mark): boolean => isParked(mark) || mark.attempts === 0 || (mark.attempts > 1 && !isLean);
    const marks: Mark[] = [];
    this.needlessBytes = 0;
    liveness.each(0, (message) => {
      const { persistent, stamp, attempts, dueAt } = message;
      const differs =
        kindOf(stamp) === KIND.delayed ? attempts > 0 || (dueAt || timeOf(stamp)) !== timeOf(stamp) : isNeeded(message);
      if (persistent && differs) marks.push(message);
    });
    for (const mark of atOpen.values()) {
      if (mark.id < liveness.headId) atOpen.delete(mark.id);
      else if (!isLean || isNeeded(mark)) marks.push(mark);
    }
    this.noteRecorded(takenBelow);
    return { takenBelow, ...(onTrial > 0 && { onTrial }), marks };
  }

  /** Call when the result of the last `takeChange` or `takeAll` is durable. */
  noteDurable(): void {
    this.durableBelow = this.recorded.takenBelow;
    if (this.unsure.size > 0) this.unsure = new Set();
  }

  /** If every held message is gone already, their deliveries need not be recorded. */
  private get hasNewlyTaken(): boolean {
    return this.takenBelow !== this.recorded.takenBelow && this.liveness.count > 0;
  }

  private note(message: Held): void {
    if (message.persistent) this.changed.add(message);
  }

  private noteRecorded(takenBelow: number): void {
    this.recorded = { takenBelow, onTrial: this.onTrial };
    if (this.changed.size === 0) return;
    this.unsure = this.changed;
    this.changed = new Set();
  }
}

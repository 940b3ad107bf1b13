import { assume } from "../../errors.js";
import { bisect } from "../../format/bisect.js";
import type { Run } from "./run.js";

const LEAST_SLOTS = 16;
const IN_ORDER = "a lane is in id order";

/** A double-ended queue of runs, in id order. */
export class RunList {
  messages = 0;
  runs = 0;
  private slots: (Run | undefined)[] = new Array(LEAST_SLOTS).fill(undefined);
  private front = 0;

  at(position: number): Run {
    return this.slots[this.slot(position)] as Run;
  }

  head(): Run | undefined {
    return this.slots[this.front];
  }

  tail(): Run | undefined {
    return this.slots[this.slot(this.runs - 1)];
  }

  /** The position of the first run that starts at or above `id`. */
  positionOf(id: number): number {
    return bisect(0, this.runs, (position) => this.at(position).id < id);
  }

  /** The first run that ends after `id`. */
  runFrom(id: number): Run | undefined {
    const position = this.positionOf(id + 1);
    if (position > 0 && this.at(position - 1).endId > id) return this.at(position - 1);
    return position < this.runs ? this.at(position) : undefined;
  }

  push(run: Run): void {
    assume(this.runs === 0 || (this.tail() as Run).endId <= run.id, IN_ORDER);
    this.makeRoom();
    this.slots[this.slot(this.runs++)] = run;
    this.messages += run.count;
  }

  unshift(run: Run): void {
    assume(this.runs === 0 || run.endId <= (this.head() as Run).id, IN_ORDER);
    this.makeRoom();
    this.front = this.slot(-1);
    this.slots[this.front] = run;
    this.runs++;
    this.messages += run.count;
  }

  shift(): Run {
    const slot = this.front;
    this.front = this.slot(1);
    return this.vacate(slot);
  }

  pop(): Run {
    return this.vacate(this.slot(this.runs - 1));
  }

  private slot(position: number): number {
    return (this.front + position) & (this.slots.length - 1);
  }

  private vacate(slot: number): Run {
    const run = this.slots[slot] as Run;
    this.slots[slot] = undefined;
    this.runs--;
    this.messages -= run.count;
    if (this.slots.length > LEAST_SLOTS && this.runs < this.slots.length / 8) this.resize(this.slots.length / 2);
    return run;
  }

  private makeRoom(): void {
    if (this.runs === this.slots.length) this.resize(this.slots.length * 2);
  }

  private resize(length: number): void {
    const slots = new Array(length).fill(undefined);
    for (let position = 0; position < this.runs; position++) slots[position] = this.at(position);
    this.slots = slots;
    this.front = 0;
  }
}

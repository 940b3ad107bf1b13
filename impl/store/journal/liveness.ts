import { addRange, IdRanges } from "../../format/id-ranges.js";
import type { Taken } from "./taken.js";

/** Which messages are alive: those from the head on, less those dead at the open, and those taken but not gone. */
export class Liveness<Message extends Taken = Taken> {
  /** Below this id, only taken messages are alive. */
  headId = 0;
  /** How many are taken and not gone. */
  count = 0;
  /** In id order, as they were taken. Those that are gone stay until enough have gathered to pay for a sweep. */
  private taken: Message[] = [];
  private lastFound = -1;
  /** The bounds of the ranges that died since the journal last heard. */
  private died: number[] = [];

  constructor(
    /** It matters until the head has passed it. */
    public deadAtOpen: IdRanges,
  ) {}

  get hasChanged(): boolean {
    return this.died.length > 0;
  }

  /** Messages below this id may have died or moved. */
  get reachedId(): number {
    return Math.max(this.headId, this.deadAtOpen.endId);
  }

  get mostRanges(): number {
    return this.count + this.deadAtOpen.count;
  }

  /** For the message at the head. */
  take(message: Message): void {
    this.taken.push(message);
    this.count++;
    this.headId = message.id + 1;
  }

  find(id: number): Message | undefined {
    const all = this.taken;
    let low = this.lastFound + 1;
    if (low >= all.length || (all[low] as Message).id !== id) {
      low = 0;
      for (let high = all.length; low < high; ) {
        const middle = (low + high) >>> 1;
        if ((all[middle] as Message).id < id) low = middle + 1;
        else high = middle;
      }
    }
    const message = all[low];
    if (message?.id !== id || message.state === "gone") return undefined;
    this.lastFound = low;
    return message;
  }

  markDead(messages: readonly Message[]): void {
    let firstId = 0;
    let endId = 0;
    for (let index = 0; index < messages.length; index++) {
      const message = messages[index] as Message;
      message.state = "gone";
      message.moveTo(undefined);
      if (!message.persistent) continue;
      if (message.id !== endId) {
        addRange(this.died, firstId, endId);
        firstId = message.id;
      }
      endId = message.id + 1;
    }
    addRange(this.died, firstId, endId);
    this.count -= messages.length;
    if (this.taken.length > 1.5 * this.count) {
      this.taken = this.count === 0 ? [] : this.taken.filter((message) => message.state !== "gone");
      this.lastFound = -1;
    }
  }

  /** For every message from the head up to `endId`. */
  markDeadUpTo(endId: number): void {
    addRange(this.died, this.headId, endId);
    this.headId = endId;
  }

  forgetPassedGaps(): void {
    if (this.deadAtOpen.count > 0 && this.headId >= this.deadAtOpen.endId) this.deadAtOpen = new IdRanges();
  }

  takeNewlyDead(): IdRanges {
    return new IdRanges(this.died.splice(0));
  }

  takeAllDead(): IdRanges {
    this.died = [];
    const ahead = this.deadAtOpen.boundsFrom(this.headId);
    const bounds = new Float64Array(2 * this.count + 2 + ahead.length);
    let filled = 0;
    let from = 0;
    const addUpTo = (endId: number): void => {
      if (from >= endId) return;
      bounds[filled++] = from;
      bounds[filled++] = endId;
    };
    for (const { id, persistent, state } of this.taken) {
      if (!persistent || state === "gone") continue;
      addUpTo(id);
      from = id + 1;
    }
    addUpTo(this.headId);
    bounds.set(ahead, filled);
    return new IdRanges(bounds.subarray(0, filled + ahead.length));
  }
}

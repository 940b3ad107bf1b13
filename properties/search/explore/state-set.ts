import { UsageError } from "../../common/exit.js";

/** About 4 GB at the widest states. */
const MOST_STATES = 2 ** 27;

/**
 * The states seen so far, numbered as they were found, which is also the order of a breadth-first search.
 * It holds whole states, so no hash collision can hide one; and flat, because a `Set` stops at 2^24 members.
 */
export class StateSet {
  size = 0;
  private words: Uint16Array;
  private parents = new Uint32Array(1024);
  /** Open addressing, at most half full: a state's number plus one, or 0. */
  private slots = new Uint32Array(2048);

  constructor(private readonly width: number) {
    this.words = new Uint16Array(this.parents.length * width);
  }

  /** False if the state was there already. */
  add(state: Uint16Array, parent: number): boolean {
    const slot = this.slotOf(state, 0);
    if (this.slots[slot] !== 0) return false;
    this.words.set(state, this.size * this.width);
    this.parents[this.size] = parent;
    this.slots[slot] = ++this.size;
    if (this.size === this.parents.length) this.grow();
    return true;
  }

  get(number: number): Uint16Array {
    return this.words.subarray(number * this.width, (number + 1) * this.width);
  }

  /** The states on the way from the first to this one, without the first. */
  pathTo(number: number): Uint16Array[] {
    return number === 0 ? [] : [...this.pathTo(this.parents[number] as number), this.get(number)];
  }

  /** The slot that holds the state at `source[start]`, or the free one where it belongs. */
  private slotOf(source: Uint16Array, start: number): number {
    const { width, words, slots } = this;
    let hash = 0;
    for (let at = 0; at < width; at++) {
      hash = Math.imul(hash ^ (source[start + at] as number), 0x9e3779b1);
      hash ^= hash >>> 15;
    }
    for (; ; hash++) {
      const slot = hash & (slots.length - 1);
      const held = slots[slot] as number;
      if (held === 0) return slot;
      let same = 0;
      while (same < width && words[(held - 1) * width + same] === source[start + same]) same++;
      if (same === width) return slot;
    }
  }

  private grow(): void {
    if (this.size >= MOST_STATES) throw new UsageError(`these bounds give over ${MOST_STATES} states; lower one`);
    const { words, parents } = this;
    this.words = new Uint16Array(words.length * 2);
    this.words.set(words);
    this.parents = new Uint32Array(parents.length * 2);
    this.parents.set(parents);
    this.slots = new Uint32Array(this.slots.length * 2);
    for (let number = 0; number < this.size; number++) this.slots[this.slotOf(words, number * this.width)] = number + 1;
  }
}

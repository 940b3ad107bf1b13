import seedrandom from "seedrandom";

/** Seeded choices. Alea, because it is the cheapest of seedrandom's generators to seed. */
export class Draw {
  private readonly next: () => number;

  constructor(seed: number) {
    this.next = seedrandom.alea(String(seed));
  }

  /** A whole number from 0 up to, but not including, `limit`. */
  below(limit: number): number {
    return Math.floor(this.next() * limit);
  }

  chance(probability: number): boolean {
    return this.next() < probability;
  }

  among<T>(choices: readonly T[]): T {
    return choices[this.below(choices.length)] as T;
  }
}

import seedrandom from "seedrandom";

/** Seeded choices. Many are made and never used, so seeding is lazy and uses Alea, seedrandom's cheapest to seed. */
export class Draw {
  private generator: (() => number) | undefined;

  constructor(private readonly seed: number) {}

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

  private next(): number {
    this.generator ??= seedrandom.alea(String(this.seed));
    return this.generator();
  }
}

import fc from "fast-check";

export const between = (min: number, max: number): fc.Arbitrary<number> => fc.integer({ min, max });

/** Each choice is a weight, then a value or an arbitrary. */
export function weighted<const T>(...choices: readonly (readonly [number, T | fc.Arbitrary<T>])[]): fc.Arbitrary<T> {
  const asArbitrary = (choice: T | fc.Arbitrary<T>) => (choice instanceof fc.Arbitrary ? choice : fc.constant(choice));
  return fc.oneof(...choices.map(([weight, choice]) => ({ weight, arbitrary: asArbitrary(choice) })));
}

/** Gives `undefined` the rest of the time. */
export function sometimes<const T>(percent: number, choice: T | fc.Arbitrary<T>): fc.Arbitrary<T | undefined> {
  return weighted<T | undefined>([percent, choice], [100 - percent, undefined]);
}

export const seeds: fc.Arbitrary<number> = between(0, 9999);

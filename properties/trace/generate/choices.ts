import fc from "fast-check";
import { LONGEST_MS } from "../schema.js";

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

const codeUnits = (min: number, max: number) => between(min, max).map((unit) => String.fromCharCode(unit));
const stringsOf = (unit: fc.Arbitrary<string> | "binary" | "grapheme") =>
  fc.string({ unit, minLength: 1, maxLength: 3 });

/** Strings of each width in UTF-8, of all Unicode, and of halves of surrogate pairs. */
export const texts: fc.Arbitrary<string> = fc.oneof(
  ...[codeUnits(0, 0x7f), codeUnits(0x80, 0xff), codeUnits(0x100, 0x7ff), codeUnits(0x800, 0xffff)].map(stringsOf),
  stringsOf(fc.oneof(codeUnits(0xd800, 0xdfff), fc.constantFrom("\ufeff", "\0", "\n", "a"))),
  stringsOf("binary"),
  stringsOf("grapheme"),
);

/** Milliseconds: near the engine's own timers, past the 32 bits of one timer, and up to the longest that it accepts. */
export const durations: fc.Arbitrary<number> = weighted<number>(
  [12, fc.constantFrom(1, 10, 100, 100, 1000, 3000)],
  [2, 2 ** 32],
  [1, between(33, 44).map((power) => Math.min(2 ** power, LONGEST_MS))],
);

/** Some are longer than the engine keeps. */
export const reasons: fc.Arbitrary<string> = fc
  .tuple(texts, weighted<number>([8, 1], [1, 0], [1, between(100, 1100)]))
  .map(([text, times]) => text.repeat(times).slice(0, 2000));

const headerNames = fc.oneof(texts, fc.constantFrom("", "__proto__", "constructor", "toJSON", "7", '"\\'));
export const headers: fc.Arbitrary<[string, string][]> = fc.array(fc.tuple(headerNames, texts), { maxLength: 3 });

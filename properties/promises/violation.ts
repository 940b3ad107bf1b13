/** One checkable part of a promise, as `Promise: sentence`. The same bug gives the same text, whatever the trace. */
export type Claim = `${string}: ${string}`;

export class Violation extends Error {
  constructor(
    readonly promise: Claim,
    readonly expected: string,
    readonly actual: string,
  ) {
    super(`${promise}: expected ${expected}, got ${actual}`);
  }
}

export function failureOf({ promise, expected, actual }: Violation, stepIndex: number) {
  return { promise, stepIndex, expected, actual };
}

export function requireEqual<T extends number | string | boolean>(
  claim: Claim,
  what: string,
  expected: T,
  actual: T,
): void {
  if (actual !== expected) throw new Violation(claim, `${what}: ${expected}`, String(actual));
}

export function requireAtMost(claim: Claim, what: string, most: number, actual: number): void {
  if (!(actual <= most)) throw new Violation(claim, `${what}: at most ${most}`, String(actual));
}

export function requireAtLeast(claim: Claim, what: string, least: number, actual: number): void {
  if (!(actual >= least)) throw new Violation(claim, `${what}: at least ${least}`, String(actual));
}

const SHOWN_IDS = 12;

export function listIds(ids: readonly number[]): string {
  const more = ids.length > SHOWN_IDS ? `, and ${ids.length - SHOWN_IDS} more` : "";
  return `[${ids.slice(0, SHOWN_IDS).join(", ")}${more}]`;
}

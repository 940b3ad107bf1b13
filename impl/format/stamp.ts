/**
 * What the messages of one block have in common, as one number: 4 times a time in epoch milliseconds, plus a `KIND`.
 * The time is when they were published, or for delayed messages when they fall due. Format 1 has the stamp 0.
 */
export type Stamp = number;

/** All but plain messages are stored in an envelope. */
export const KIND = { plain: 0, withHeaders: 1, expiring: 2, delayed: 3 } as const;
export type Kind = (typeof KIND)[keyof typeof KIND];

/** In the year 2248. */
export const LATEST_MS: number = 2 ** 43 - 1;

export function stampOf(timeMs: number, kind: Kind): Stamp {
  return 4 * Math.min(Math.max(timeMs, 1), LATEST_MS) + kind;
}

export function kindOf(stamp: Stamp): Kind {
  return (stamp & 3) as Kind;
}

export function timeOf(stamp: Stamp): number {
  return Math.floor(stamp / 4);
}

/** A delayed message may have a deadline too. */
export function mayExpire(stamp: Stamp): boolean {
  return kindOf(stamp) >= KIND.expiring;
}

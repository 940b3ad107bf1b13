export const EXIT = { holds: 0, broken: 1, badInput: 2, unjudged: 3 } as const;

export type Verdict = "holds" | "broken" | "unjudged";

/** Bad usage or input. The command prints the message alone, and exits with `EXIT.badInput`. */
export class UsageError extends Error {}

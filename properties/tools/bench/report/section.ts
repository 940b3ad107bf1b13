export interface Verdict {
  readonly what: string;
  readonly goal: string;
  readonly measured: string;
  /** Absent when this machine could not make the measurement. */
  readonly holds?: boolean;
}

/** One part of a run, ready to print. */
export interface Section {
  /** Names its place in the docs. */
  readonly name: string;
  readonly caption: string;
  /** The first row is the heading. */
  readonly table?: readonly (readonly string[])[];
  readonly verdicts: readonly Verdict[];
  /** SVG. */
  readonly chart?: string;
  /** The figures before rounding, for `--json`. */
  readonly data?: unknown;
}

/** Replaces `find`, which must occur exactly once in this file of impl/. */
export type Edit = readonly [file: string, find: string, replacement: string];

/** A bug to plant in a copy of the engine. */
export interface Plant {
  readonly name: string;
  readonly about: string;
  /** The trace in traces/field-faults/ that records the same mechanism in another product. */
  readonly fieldFault?: string;
  readonly edits: readonly Edit[];
}

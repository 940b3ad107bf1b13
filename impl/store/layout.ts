/** The options that shape the files. */
export interface Layout {
  readonly diskLimit: number;
  readonly pageEntries: number;
  readonly segmentBytes: number;
}

/** Up to this many bytes of messages, a queue keeps a small journal, and an idle one keeps its emptied log. */
export const SMALL_QUEUE_BYTES: number = 32 * 2 ** 10;

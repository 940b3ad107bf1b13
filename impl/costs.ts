/** The constants in the memory and disk promises. All are upper bounds, in bytes. */
export const COSTS = {
  /** RAM for a ready message outside delta, beside its body. Neighbours in one block share most of it. */
  entryBytes: 196,
  /** RAM for an unacked or returned message, beside its body. */
  heldBytes: 192,
  /** RAM for a delayed or dead message, beside its body and two bytes for each character of its reason. */
  parkedBytes: 320,
  /** RAM for a ready message that the open found with more than one attempt, or revived. */
  markBytes: 112,
  /** What headers, a delay or a deadline add to a body, in RAM and on disk, beside the headers' own JSON. */
  envelopeBytes: 20,
  /** RAM for each of `stats().files`. */
  fileBytes: 512,
  /** RAM for each gap that out-of-order acks had left among the messages that the open recovered. */
  gapBytes: 16,
  /** A live record is its body plus this much disk. */
  recordBytes: 96,
  /** A count, not bytes: the descriptors that one queue has open. */
  openFiles: 32,
} as const;

/** Publishes are refused with `FULL` when unwritten bytes would pass this plus `maxMessageBytes`. */
export const PENDING_LIMIT_BYTES: number = 256 * 2 ** 20;

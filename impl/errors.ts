import { constants } from "node:os";

export type QueueErrorCode =
  | "BAD_ARGUMENT"
  | "TOO_LARGE"
  | "UNKNOWN_DELIVERY"
  | "FULL"
  | "LOCKED"
  | "CLOSED"
  | "IO"
  | "CORRUPT"
  | "UNSUPPORTED_FORMAT"
  | "NOT_A_QUEUE";

export class QueueError extends Error {
  override readonly name = "QueueError";
  readonly code: QueueErrorCode;
  /** On a fetch's `CORRUPT`: the damaged messages, which are now unacked. */
  readonly ids: readonly number[] | undefined;

  constructor(code: QueueErrorCode, message: string, details: ErrorOptions & { ids?: readonly number[] } = {}) {
    super(message, details);
    this.code = code;
    this.ids = details.ids;
  }
}

const NO_SPACE: readonly unknown[] = ["ENOSPC", "EDQUOT", "EFBIG"];

export function codeOf(error: unknown): string | undefined {
  const { code, errno } = (error ?? {}) as NodeJS.ErrnoException;
  // Node has no name for this one, and calls it an unknown system error.
  return errno === -constants.errno.EDQUOT ? "EDQUOT" : code;
}

/** A lack of space or of descriptors. It may be temporary, and harms nothing that is already durable. */
export function isShortage(cause: unknown): boolean {
  return [...NO_SPACE, "EMFILE", "ENFILE"].includes(codeOf(cause));
}

/** Wraps a disk error in a `QueueError`. A `QueueError` passes through. */
export function asQueueError(cause: unknown): QueueError {
  if (cause instanceof QueueError) return cause;
  const what = codeOf(cause) === "EDQUOT" ? "The disk quota is used up" : "The disk is full";
  return NO_SPACE.includes(codeOf(cause))
    ? new QueueError("FULL", `${what} (${cause}). Ack messages or free some space, then try again.`, { cause })
    : new QueueError("IO", `The disk failed (${cause}). Fix the cause and try again, or reopen the queue.`, { cause });
}

export function corrupt(what: string): QueueError {
  return new QueueError("CORRUPT", `${what}. Nothing was destroyed: restore a backup, or run \`varq repair\`.`);
}

/** An assertion that stays on in production, because stopping is better than going on and losing a message. */
export function assume(holds: boolean, rule: string): void {
  if (holds) return;
  const advice = "This is a bug in varq. Reopen the queue, and report it.";
  throw new QueueError("IO", `A rule is broken: ${rule}. ${advice}`, { cause: new Error(rule) });
}

export function ignore(): void {}

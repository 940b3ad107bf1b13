import { asQueueError, ignore, isShortage, QueueError } from "../errors.js";

/** Remembers the failure that stops all confirms, and a background failure that no call has thrown yet. */
export class Failures {
  /** Set once it is unknown what the disk holds. Only reopening the queue recovers from that. */
  fatal: QueueError | undefined;
  private unthrown: QueueError | undefined;

  constructor(private readonly onError?: (error: QueueError) => void) {}

  /** For a failed durable write. A shortage may be retried. Anything else is fatal: a retry could falsely succeed. */
  failedToPersist(cause: unknown): QueueError {
    if (cause instanceof QueueError || isShortage(cause)) return asQueueError(cause);
    return this.stopConfirming(`The disk failed (${cause})`, cause);
  }

  wasCut(path: string): QueueError {
    const advice = "Close the queue and run `varq repair`.";
    return this.stopConfirming(`${path} was cut short while the queue was open`, undefined, advice);
  }

  stopConfirming(why: string, cause?: unknown, advice = "Close the queue and open it again."): QueueError {
    if (this.fatal === undefined) {
      const message = `${why}, so nothing more can be confirmed. ${advice}`;
      this.fatal = new QueueError("IO", message, cause === undefined ? {} : { cause });
      this.notify(this.fatal);
    }
    return this.fatal;
  }

  requireNoFatal(): void {
    if (this.fatal !== undefined) throw this.fatal;
  }

  /** For background work, which has no caller to reject. */
  report(cause: unknown): void {
    const error = asQueueError(cause);
    if (error === this.fatal) return;
    this.unthrown ??= error;
    this.notify(error);
  }

  /** Throws the fatal failure every time, and any other once. */
  requireNone(): void {
    const error = this.fatal ?? this.unthrown;
    this.unthrown = undefined;
    if (error !== undefined) throw error;
  }

  /** Ignores errors from `onError`, which must not kill the process. The next flush reports the failure anyway. */
  private notify(error: QueueError): void {
    new Promise((resolve) => resolve(this.onError?.(error))).catch(ignore);
  }
}

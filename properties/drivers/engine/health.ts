import { QueueError, type QueueErrorCode } from "../../../impl/errors.js";
import type { Operation } from "../../disk/index.js";
import { Violation } from "./promises.js";

/** What has gone wrong beneath the queue since it was opened. It decides which calls may fail, and how. */
export interface Health {
  readonly wasFull: boolean;
  /** An operation failed for another cause than space. */
  readonly hasFailed: boolean;
  readonly syncFailed: boolean;
  /** Bytes were harmed at rest or on their way from the disk. */
  readonly isDamaged: boolean;
}

export const HEALTHY: Health = { wasFull: false, hasFailed: false, syncFailed: false, isDamaged: false };

export const isHealthy = ({ wasFull, hasFailed, isDamaged }: Health): boolean => !(wasFull || hasFailed || isDamaged);

export function healthAfter(health: Health, { fault, error }: Operation): Health {
  if (error === "ENOSPC") return { ...health, wasFull: true };
  if (fault === "flippedRead") return { ...health, isDamaged: true };
  // An error with no fault behind it is the engine's own doing, and excuses nothing.
  if (error === undefined || fault === undefined) return health;
  return { ...health, hasFailed: true, syncFailed: health.syncFailed || fault === "failedSync" };
}

export function hasCode(error: unknown, ...codes: readonly QueueErrorCode[]): error is QueueError {
  return error instanceof QueueError && codes.includes(error.code);
}

export function describeError(error: unknown): string {
  return error instanceof QueueError ? `${error.code}: ${error.message}` : String(error);
}

/** A message names the cause and the way out, so no part of it may have come out blank. */
export function requireSentences({ message }: QueueError): void {
  if (/^[^\s.,].*\.$/.test(message) && !/ {2}| [.,](?: |$)|undefined|NaN/.test(message)) return;
  throw new Violation("typedErrors", "a message in whole sentences", JSON.stringify(message));
}

/** Throws unless the disk's health explains the error. */
export function requireCause(what: string, error: unknown, health: Health): void {
  if (error instanceof Violation) throw error;
  const codes: QueueErrorCode[] = [];
  if (health.wasFull) codes.push("FULL");
  if (health.hasFailed) codes.push("IO");
  if (health.isDamaged) codes.push("CORRUPT");
  if (error instanceof QueueError) requireSentences(error);
  if (hasCode(error, ...codes)) return;
  const expected = codes.length > 0 ? `${what} succeeds, or fails with ${codes.join(" or ")}` : `${what} succeeds`;
  throw new Violation("typedErrors", expected, describeError(error));
}

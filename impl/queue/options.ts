/** Checks the options of each call, and fills in their defaults. */
import { ignore, QueueError } from "../errors.js";
import type {
  BrowseOptions,
  BrowseSource,
  BuryOptions,
  ConsumeOptions,
  FetchBatchOptions,
  PublishOptions,
  RequeueOptions,
  WorkOptions,
} from "../types.js";
import { badArgument, checkCallback, checkCount, checkFlag, checkOptions, isPlainObject } from "./arguments.js";
import type { Want } from "./fetch.js";

const MOST_HEADER_BYTES = 64 * 2 ** 10;
const MOST_REASON_LENGTH = 1024;
const MOST_DELAY_MS = 100 * 365 * 24 * 3600 * 1000;
const SOURCES: readonly unknown[] = ["ready", "delayed", "dead"];

export interface PublishSettings {
  readonly persistent: boolean;
  /** JSON, or empty. */
  readonly headers: string;
  readonly delayMs: number;
  readonly ttlMs: number;
}

export interface WorkSettings {
  readonly concurrency: number;
  readonly timeoutMs: number;
  readonly maxAttempts: number;
  /** If it is left out, the worker uses its own. */
  readonly backoff: WorkOptions["backoff"];
  readonly onError: NonNullable<WorkOptions["onError"]>;
  readonly signals: readonly AbortSignal[];
}

const PLAIN: PublishSettings = { persistent: true, headers: "", delayMs: 0, ttlMs: Infinity };
const PUBLISH_OPTIONS = Object.keys(PLAIN);
const FETCH_OPTIONS = ["maxBytes", "waitMs", "signal"];

export function toPublishSettings(options: PublishOptions | undefined): PublishSettings {
  if (options === undefined) return PLAIN;
  checkOptions(options, PUBLISH_OPTIONS);
  const { persistent = true, headers, delayMs = 0, ttlMs = Infinity } = options;
  return {
    persistent: checkFlag("persistent", persistent),
    headers: headers === undefined ? "" : toHeaderText(headers),
    delayMs: checkDelay(delayMs),
    ttlMs: checkLifetime("ttlMs", ttlMs),
  };
}

export function toWant(max: number, options: FetchBatchOptions): Want {
  checkOptions(options, FETCH_OPTIONS);
  const { maxBytes = Infinity, waitMs = 0 } = options;
  if (typeof waitMs !== "number" || !(waitMs >= 0)) throw badArgument("waitMs", "0 or more", waitMs);
  return {
    max: checkCount("max", max, 1),
    maxBytes: checkCount("maxBytes", maxBytes, 0),
    waitMs,
    signals: toSignals(options),
    hasCallersSignal: options.signal !== undefined,
  };
}

export function toSignals({ signal }: ConsumeOptions): AbortSignal[] {
  if (signal === undefined) return [];
  if (typeof signal?.addEventListener !== "function") throw badArgument("signal", "an AbortSignal", signal);
  return [signal];
}

export function toDelayMs(options: RequeueOptions = {}): number {
  checkOptions(options, ["delayMs"]);
  return checkDelay(options.delayMs === undefined ? 0 : options.delayMs);
}

export function toReason(options: BuryOptions = {}): string {
  checkOptions(options, ["reason"]);
  const { reason = "" } = options;
  if (typeof reason !== "string") throw badArgument("reason", "a string", reason);
  // A copy, since a part of a string keeps all of it in memory.
  return structuredClone(reason.slice(0, MOST_REASON_LENGTH));
}

export function toSource(options: BrowseOptions = {}): BrowseSource {
  checkOptions(options, ["from"]);
  const { from = "ready" } = options;
  if (!SOURCES.includes(from)) throw badArgument("from", `one of ${SOURCES.join(", ")}`, from);
  return from;
}

export function toWorkSettings(options: WorkOptions = {}): WorkSettings {
  checkOptions(options, ["concurrency", "timeoutMs", "maxAttempts", "backoff", "onError", "signal"]);
  const { concurrency = 1, timeoutMs = Infinity, maxAttempts = 5, backoff, onError = ignore } = options;
  if (backoff !== undefined) checkCallback("backoff", backoff);
  checkCallback("onError", onError);
  return {
    concurrency: checkCount("concurrency", concurrency, 1, 2 ** 20),
    timeoutMs: checkLifetime("timeoutMs", timeoutMs),
    maxAttempts: checkCount("maxAttempts", maxAttempts, 1),
    backoff,
    onError,
    signals: toSignals(options),
  };
}

function checkDelay(delayMs: unknown): number {
  if (typeof delayMs === "number" && delayMs >= 0 && delayMs <= MOST_DELAY_MS) return Math.ceil(delayMs);
  throw badArgument("delayMs", "a number of milliseconds from 0 to 100 years", delayMs);
}

/** 0 is refused, since a caller could mean it as no limit. */
function checkLifetime(name: string, ms: unknown): number {
  if (typeof ms === "number" && ms > 0) return Math.ceil(ms);
  throw badArgument(name, "a number of milliseconds above 0, or left out", ms);
}

function toHeaderText(headers: unknown): string {
  if (!isPlainObject(headers)) throw badArgument("headers", "a plain object of strings", headers);
  // A copy, so that what is checked is what is stored, whatever getters the object has.
  const copy = { ...headers };
  const names = Object.keys(copy);
  for (const name of names) {
    if (typeof copy[name] !== "string") throw badArgument(`The header ${JSON.stringify(name)}`, "a string", copy[name]);
  }
  const text = names.length === 0 ? "" : JSON.stringify(copy);
  if (3 * text.length <= MOST_HEADER_BYTES || Buffer.byteLength(text) <= MOST_HEADER_BYTES) return text;
  const what = `Headers of ${Buffer.byteLength(text)} bytes as JSON are over the limit of ${MOST_HEADER_BYTES}`;
  throw new QueueError("TOO_LARGE", `${what}. Put large values in the body.`);
}

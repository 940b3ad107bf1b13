import { QueueError } from "../../errors.js";
import { envelopeOf } from "../../format/envelope.js";
import { KIND, LATEST_MS, type Stamp, stampOf } from "../../format/stamp.js";
import { badArgument, checkCount, isPlainObject } from "../../queue/arguments.js";
import { kindFor } from "../../queue/intake.js";
import { toPublishSettings } from "../../queue/options.js";
import { DEFAULTS } from "../../queue/settings.js";
import type { PublishOptions } from "../../types.js";

const USED = ["body", "bodyBase64", "headers", "delayMs", "ttlMs", "dueAt", "expiresAt", "publishedAt"];
// An import publishes new messages, so it accepts an export's `id`, `attempts` and `reason` but ignores them.
const FIELDS = new Set([...USED, "id", "attempts", "reason"]);
const EXAMPLE = '{"body":"text"}';

export interface ParsedLine {
  /** The body, in its envelope if it needs one. */
  readonly stored: Buffer;
  readonly stamp: Stamp;
  readonly state: "ready" | "delayed" | "expired";
}

/** Throws a `QueueError` that says what is wrong with the line. */
export function parseLine(text: string, nowMs: number): ParsedLine {
  const line = toObject(text);
  for (const name in line) if (!FIELDS.has(name)) throw badArgument("A field", `one of ${USED.join(", ")}`, name);
  const body = bodyOf(line);
  if (body.length > DEFAULTS.maxMessageBytes) {
    const what = `A body of ${body.length} bytes is over the limit of ${DEFAULTS.maxMessageBytes}.`;
    throw new QueueError("TOO_LARGE", what);
  }
  refuseBoth(line, "dueAt", "delayMs");
  refuseBoth(line, "expiresAt", "ttlMs");
  const options = { headers: line.headers, delayMs: line.delayMs, ttlMs: line.ttlMs };
  const { headers, delayMs, ttlMs } = toPublishSettings(options as PublishOptions);
  const publishedAt = timeIn(line, "publishedAt", LATEST_MS) ?? nowMs;
  const dueAt = timeIn(line, "dueAt", LATEST_MS) ?? nowMs + delayMs;
  const expiresAt = timeIn(line, "expiresAt") ?? nowMs + ttlMs;
  const kind = kindFor({ persistent: true, headers, delayMs: dueAt - nowMs, ttlMs: expiresAt - nowMs });
  const isDelayed = kind === KIND.delayed;
  return {
    stored: kind === KIND.plain ? body : Buffer.concat([envelopeOf(publishedAt, expiresAt, headers), body]),
    stamp: stampOf(isDelayed ? dueAt : publishedAt, kind),
    state: expiresAt <= nowMs ? "expired" : isDelayed ? "delayed" : "ready",
  };
}

function toObject(text: string): Record<string, unknown> {
  let line: unknown;
  try {
    line = JSON.parse(text);
  } catch (error) {
    const advice = `Give each message one line of UTF-8, such as ${EXAMPLE}.`;
    throw new QueueError("BAD_ARGUMENT", `It is not JSON (${(error as Error).message}). ${advice}`);
  }
  if (isPlainObject(line)) return line;
  throw badArgument("It", `an object such as ${EXAMPLE}`, line);
}

function bodyOf(line: Record<string, unknown>): Buffer {
  const { body, bodyBase64 } = line;
  refuseBoth(line, "body", "bodyBase64");
  if (bodyBase64 === undefined) {
    if (typeof body !== "string") throw badArgument("body", "a string", body);
    if (/\p{Surrogate}/u.test(body)) throw badArgument("body", "text with no half of a surrogate pair", body);
    return Buffer.from(body);
  }
  // Node's decoder silently skips invalid characters.
  const bytes = typeof bodyBase64 === "string" ? Buffer.from(bodyBase64, "base64") : undefined;
  if (bytes !== undefined && bytes.toString("base64") === bodyBase64) return bytes;
  throw badArgument("bodyBase64", "base64, with its padding", bodyBase64);
}

function timeIn(line: Record<string, unknown>, name: string, most?: number): number | undefined {
  return line[name] === undefined ? undefined : checkCount(`${name}, in epoch milliseconds,`, line[name], 0, most);
}

function refuseBoth(line: Record<string, unknown>, one: string, other: string): void {
  if (line[one] === undefined || line[other] === undefined) return;
  throw new QueueError("BAD_ARGUMENT", `It has both ${one} and ${other}. Give one.`);
}

import { counted } from "../../common/counted.js";
import type { Bounds } from "./actions.js";
import type { RetryBounds } from "./retries/questions.js";
import type { Tally } from "./search.js";

export function describeBounds({ messages, pageEntries, crashes, emptyBodies }: Bounds): string {
  const pages = `pages of ${counted(pageEntries, "entry", "entries")}`;
  const bodies = emptyBodies ? ", empty bodies too" : "";
  return `${counted(messages, "message")} at a time, ${pages}, ${counted(crashes, "crash", "crashes")}${bodies}`;
}

export function describeRetryBounds({
  messages,
  ticks,
  attempts,
  unflushed,
}: Pick<RetryBounds, "messages" | "ticks"> & Partial<RetryBounds>): string {
  const clock = `${counted(messages, "message")} at a time, ${counted(ticks, "reading")} of the clock`;
  if (attempts === undefined || unflushed === undefined) return clock;
  return `${clock}, ${counted(attempts, "attempt")} each, ${counted(unflushed, "change")} not flushed`;
}

export const describeDepth = (depth: number): string => (depth === Infinity ? "" : `, to depth ${depth}`);

export function describeTally({ states, transitions, depth }: Tally): string {
  return `${counted(states, "state")}, ${counted(transitions, "transition")}, depth ${depth}`;
}

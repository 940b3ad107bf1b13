import type { Bounds } from "./actions.js";
import type { EngineBounds } from "./on-engine.js";
import type { EngineRetryBounds } from "./retries/on-engine.js";
import type { RetryBounds } from "./retries/questions.js";

/** No one search can afford everything, so each goes far in one direction. */
export const USUAL_SEARCHES: readonly Bounds[] = [
  { messages: 3, pageEntries: 2, crashes: Infinity, emptyBodies: false },
  { messages: 3, pageEntries: 2, crashes: 0, emptyBodies: true },
  // The fewest messages that fill all five lanes at once.
  { messages: 5, pageEntries: 1, crashes: 0, emptyBodies: false },
];

export const DEEP_SEARCH: Bounds = { messages: 5, pageEntries: 6, crashes: 0, emptyBodies: false };

/** Both misreadings fail well within this. */
export const REFUTING_SEARCH: Bounds = { messages: 3, pageEntries: 2, crashes: 0, emptyBodies: false };

/** Each transition costs a whole run of the engine, so these are far smaller. */
export const ENGINE_SEARCHES: readonly EngineBounds[] = [
  { messages: 2, pageEntries: 1, crashes: 0, emptyBodies: false, depth: Infinity },
  { messages: 1, pageEntries: 1, crashes: Infinity, emptyBodies: true, depth: Infinity },
  // The smallest search that makes every move between lanes.
  { messages: 3, pageEntries: 1, crashes: 0, emptyBodies: false, depth: 6 },
];

export const RETRY_SEARCHES: readonly RetryBounds[] = [
  { messages: 2, ticks: 2, attempts: 2, unflushed: 2 },
  // Three ticks let one message have both a due time and a later deadline.
  { messages: 1, ticks: 3, attempts: 3, unflushed: 5 },
];

export const DEEP_RETRY_SEARCH: RetryBounds = { messages: 3, ticks: 2, attempts: 1, unflushed: 1 };

export const ENGINE_RETRY_SEARCHES: readonly EngineRetryBounds[] = [
  { messages: 2, ticks: 2, depth: 4 },
  { messages: 1, ticks: 2, depth: Infinity },
];

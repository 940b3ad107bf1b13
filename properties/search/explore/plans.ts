import type { Bounds } from "./actions.js";
import type { EngineBounds } from "./on-engine.js";
import type { RetryBounds } from "./retries.js";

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
  // The least that makes every hand-over.
  { messages: 3, pageEntries: 1, crashes: 0, emptyBodies: false, depth: 6 },
];

export const RETRY_SEARCHES: readonly RetryBounds[] = [
  { messages: 1, ticks: 2, depth: Infinity },
  { messages: 2, ticks: 2, depth: 4 },
];

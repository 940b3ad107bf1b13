const MOST_PUNCTUAL_TIMERS = 10_000;
const LONG_MS = 60_000;

/**
 * A program may look at the clock every second, and weeks of that would take too long to play. So after many timers in
 * one wait, short ones fire late, as on a machine that was suspended. Gives how much time to pass at once, which ends
 * well before the next long timer and `untilMs`. `timers` are in order of when they are due.
 */
export function suspensionMs(
  fired: number,
  timers: readonly { readonly dueMs: number }[],
  nowMs: number,
  untilMs: number,
): number {
  if (fired % MOST_PUNCTUAL_TIMERS !== 0) return 0;
  const longMs = timers.find(({ dueMs }) => dueMs > nowMs + LONG_MS)?.dueMs ?? untilMs;
  return Math.max(0, Math.min(longMs, untilMs) - LONG_MS - nowMs);
}

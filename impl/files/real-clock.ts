/** The timers are captured at load, and not from the globals, so that a test's fake timers do not stop the queue. */
import * as hooks from "node:perf_hooks";
import * as timers from "node:timers";
import { scheduler } from "node:timers/promises";
import type { Disk, TimerOptions } from "./disk.js";

const { setTimeout, clearTimeout } = timers;
const now = hooks.performance.now.bind(hooks.performance);

export const realClock: Pick<Disk, "defer" | "after" | "now"> = {
  defer(callback: () => void): void {
    // Acts like `setImmediate`, which some fake timers replace even in `node:timers`, before this file loads.
    void scheduler.yield().then(callback);
  },

  after(delayMs: number, callback: () => void, options?: TimerOptions): () => void {
    const timer = setTimeout(callback, delayMs);
    if (options?.keepsAlive === false) timer.unref();
    return () => clearTimeout(timer);
  },

  now,
};

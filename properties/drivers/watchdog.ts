// A loop that never yields stops every timer of its thread, so only another thread can notice it.
import { Worker } from "node:worker_threads";
import type { Trace } from "../trace/schema.js";
import type { Failure } from "./engine/result.js";

export const ENDS = "Faults: no failure hangs or kills the process";

/** In CPU time, so that a busy or suspended machine does not look like a hang. */
const STUCK_SECONDS = 20;
const BEAT_MS = 250;
const HOOK = "varq.hung";

// The inspector can run code on a thread that is busy, on top of the loop's own stack.
const WATCHER = `
  const { workerData: { beats, stuckSeconds } } = require("node:worker_threads");
  const cpuSeconds = ({ user, system } = process.cpuUsage()) => (user + system) / 1e6;
  let [seen, since] = [-1, 0];
  setInterval(() => {
    if (Atomics.load(beats, 0) !== seen) [seen, since] = [Atomics.load(beats, 0), cpuSeconds()];
    if (cpuSeconds() - since < stuckSeconds) return;
    since = cpuSeconds();
    const session = new (require("node:inspector").Session)();
    session.connectToMainThread();
    session.post("Runtime.evaluate", { expression: "globalThis[Symbol.for('${HOOK}')]()" });
  }, ${BEAT_MS});`;

export interface Hang {
  readonly failure: Failure;
  readonly trace?: Trace | undefined;
}

const shared = globalThis as { [key: symbol]: unknown };
let running: (() => Trace) | undefined;

/** Names the trace to blame, should this process hang from now on. */
export function nowRunning(trace: (() => Trace) | undefined): void {
  running = trace;
}

/** Once the main thread is stuck, calls `report`, which must be synchronous, and kills the process. */
export function startWatchdog(report: (hang: Hang) => void, stuckSeconds: number = STUCK_SECONDS): void {
  const isWatched = Symbol.for(HOOK) in shared;
  shared[Symbol.for(HOOK)] = () => {
    try {
      const stack = new Error().stack?.split("\n").slice(3).join("\n");
      const trace = running?.();
      const actual = `${stuckSeconds} s of CPU time with no turn of the event loop, last seen\n${stack}`;
      report({ trace, failure: { promise: ENDS, stepIndex: trace?.steps.length ?? 0, expected: "it ends", actual } });
    } finally {
      process.kill(process.pid, "SIGKILL");
    }
  };
  if (isWatched) return;
  const beats = new Int32Array(new SharedArrayBuffer(4));
  setInterval(() => Atomics.add(beats, 0, 1), BEAT_MS).unref();
  new Worker(WATCHER, { eval: true, execArgv: [], workerData: { beats, stuckSeconds } }).unref();
}

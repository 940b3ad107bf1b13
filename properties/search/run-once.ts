import type { SeedResult } from "../drivers/engine/result.js";
import { runTrace, type SweepSettings } from "../drivers/engine/run-trace.js";
import { nowRunning } from "../drivers/watchdog.js";
import type { Trace } from "../trace/schema.js";

/** Runs a trace, after naming it to the watchdog as the one to save if the engine hangs. */
export async function runOnce(trace: Trace, settings?: SweepSettings): Promise<SeedResult> {
  nowRunning(() => trace);
  const { failure, ...result } = await runTrace(trace, settings);
  return { ...result, finding: failure && { trace, failure } };
}

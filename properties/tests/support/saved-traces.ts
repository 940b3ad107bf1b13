import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { runTrace } from "../../drivers/engine/run-trace.js";
import { nowRunning } from "../../drivers/watchdog.js";
import { describeFinding } from "../../search/campaign/report.js";
import { loadTrace } from "../../trace/file.js";

export const TRACES = fileURLToPath(new URL("../../../traces", import.meta.url));
export const FOUND = join(TRACES, "found");

/** Replays a file of `traces/`, which must hold. */
export async function replaySaved(name) {
  const file = join(TRACES, name);
  const trace = await loadTrace(file);
  const rows = [];
  nowRunning(() => trace);
  const { failure, unjudged, counts } = await runTrace(trace, { onRow: (row) => rows.push(row) });
  if (failure) throw new Error(`${describeFinding({ trace, failure }, file)}\n`);
  if (unjudged) throw new Error(`${file}: ${unjudged[0].reason}`);
  return { rows, counts };
}

export const rowsOf = async (name) => (await replaySaved(name)).rows;

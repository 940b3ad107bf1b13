import type { Counts } from "../../drivers/engine/result.js";
import { FAILED_SYNCS } from "../../drivers/target/faults.js";
import { EACH_SYNC_FAULT, EACH_WRITE_FAULT } from "../../trace/generate/target-faults.js";
import { targetTraces } from "../../trace/generate/target-traces.js";
import type { Step } from "../../trace/schema.js";
import type { Sweep } from "./attempt.js";

const SEARCH: Sweep = { images: 40, ms: 1000, explains: true };
/** The images that tell of a failed sync come first. */
const BRIEF: Sweep = { ...SEARCH, images: 6 };

/** The traces of one run. `counts` is the run's own, and must be up to date each time that a trace is asked for. */
export function* tracesOfRun(
  seed: number,
  hasTransients: boolean,
  sweepsFaults: boolean,
  counts: Counts,
): Generator<[Step[], Sweep]> {
  for (const steps of targetTraces(seed, hasTransients)) yield [steps, { ...SEARCH, seed }];
  if (!sweepsFaults) return;
  for (const steps of EACH_WRITE_FAULT) yield [steps, SEARCH];
  for (const traces of EACH_SYNC_FAULT) {
    for (const steps of traces) {
      const before = counts[FAILED_SYNCS];
      yield [steps, { ...BRIEF, seed }];
      if (counts[FAILED_SYNCS] === before) break;
    }
  }
}

// Runs a trace once for each of its disk operations, with a fault striking that operation.
import { Draw } from "../disk/draw.js";
import type { FaultKind, Operation } from "../disk/index.js";
import { addCounts, type SeedResult } from "../drivers/engine/result.js";
import type { Point } from "../drivers/engine/run-trace.js";
import type { Step, Trace } from "../trace/schema.js";
import { runOnce } from "./run-once.js";

/** The run is quadratic in the operations, so a long trace is swept only this far. */
const MOST_POINTS = 150;

const FAULTS_BY_OPERATION: Partial<Record<Operation["kind"], readonly FaultKind[]>> = {
  write: ["failedWrite", "shortWrite", "refusedWrite", "full"],
  read: ["failedRead", "shortRead"],
  sync: ["failedSync"],
  syncDirectory: ["failedSync"],
  open: ["tooManyFiles", "full"],
};

function faultsFor({ kind, writeThrough }: Operation): readonly FaultKind[] {
  return [...(FAULTS_BY_OPERATION[kind] ?? ["failedCall"]), ...(writeThrough ? (["failedSync"] as const) : [])];
}

export async function sweepFaults(trace: Trace): Promise<SeedResult> {
  const points: Point[] = [];
  const base = await runOnce(trace, { onPoint: (point) => void points.push(point) });
  if (base.finding || base.unjudged) return base;
  const { counts } = base;
  const draw = new Draw(trace.seed ?? 0);
  for (const { stepIndex, after, operation } of points.slice(0, MOST_POINTS)) {
    for (const kind of faultsFor(operation)) {
      const seed = draw.below(10_000);
      const power: Step = { op: "crash", seed };
      const publish: Step = { op: "publish", size: draw.below(600) };
      const ending = draw.among<Step[]>([
        [],
        [power],
        [{ op: "restart" }, publish, power],
        [{ op: "crash", by: "kill" }, power],
      ]);
      const steps = trace.steps.toSpliced(stepIndex, 0, { op: "fault", kind, after, seed });
      // Later writes can hide a false confirmation, so half the runs end with the step that the fault struck.
      const faulted = { ...trace, steps: [...(draw.chance(1 / 2) ? steps : steps.slice(0, stepIndex + 2)), ...ending] };
      const result = await runOnce(faulted);
      addCounts(counts, { ...result.counts, "faults swept": 1 });
      if (result.finding || result.unjudged) return { ...result, counts };
    }
  }
  return { counts };
}

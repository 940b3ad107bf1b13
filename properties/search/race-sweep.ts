// Runs a trace again and again, each time with one more call made in the middle of its upkeep: at each disk operation
// of a flush or of a timer's work, and also with that operation held back while all else goes ahead.
import { Draw } from "../disk/draw.js";
import { addCounts, type SeedResult } from "../drivers/engine/result.js";
import { type Point, runTrace } from "../drivers/engine/run-trace.js";
import type { Step, Trace } from "../trace/schema.js";
import { runOnce } from "./run-once.js";

/** Each race is a run of its own, so a trace that offers more than this is sampled. */
const MOST_RACES = 200;
/** What one race leaks may hide among the spare segments that the Disk promise allows, so some are run many times over. */
const REPEATS = { oneIn: 6, times: 8 };
const ALL = 1000;

const CALLS: readonly (readonly Step[])[] = [
  [{ op: "publish", size: 300, await: false }],
  [{ op: "fetchBatch", max: ALL, await: false }],
  [{ op: "ack", await: false }],
  [{ op: "ack", count: ALL, await: false }],
  [{ op: "requeue", count: ALL, await: false }],
  [{ op: "purge", await: false }],
  [{ op: "squeeze", bytes: 0, await: false }],
  [{ op: "flush", await: false }],
  [{ op: "restart" }],
];
const GO_AHEAD: Step = { op: "advance", operations: ALL };
const EMPTY_OUT: readonly Step[] = [{ op: "ack", count: ALL }, { op: "drain" }, { op: "flush" }];

export async function sweepRaces(trace: Trace): Promise<SeedResult> {
  const points: Point[] = [];
  const first = await runTrace(trace, { onPoint: (point) => void points.push(point) });
  if (first.failure) return { counts: first.counts, finding: { trace, failure: first.failure } };
  const { counts } = first;
  const draw = new Draw(trace.seed ?? 0);
  const races = points.flatMap((point) => racesAt(trace, point));
  for (const race of races.filter(() => draw.chance(MOST_RACES / races.length))) {
    const steps = draw.chance(1 / REPEATS.oneIn)
      ? Array.from({ length: REPEATS.times }, () => [...race, ...EMPTY_OUT]).flat()
      : [...race, ...draw.among<readonly Step[]>([[], EMPTY_OUT, [{ op: "crash", seed: draw.below(10_000) }]])];
    const result = await runOnce({ ...trace, steps });
    addCounts(counts, { ...result.counts, "races swept": 1 });
    if (result.finding || result.unjudged) return { ...result, counts };
  }
  return { counts };
}

function racesAt({ steps }: Trace, { stepIndex, after }: Point): Step[][] {
  const step = steps[stepIndex];
  if (step?.op !== "flush" && step?.op !== "wait") return [];
  const before = steps.slice(0, stepIndex);
  const upkeep: Step = { ...step, await: false };
  const reach: Step[] = after > 0 ? [{ op: "advance", operations: after }] : [];
  const rest: Step = { op: "wait", ms: 0 };
  return CALLS.flatMap((call) => [
    [...before, upkeep, ...reach, ...call, rest],
    [...before, { op: "stall", after }, upkeep, GO_AHEAD, ...call, GO_AHEAD, rest],
  ]);
}

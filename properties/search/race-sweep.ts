// Runs a trace again and again, each time with one more call made in the middle of its upkeep: at each disk operation
// of a flush or of a timer's work, and also with that operation held back while all else goes ahead.

import { spec } from "../../model/index.js";
import { Draw } from "../disk/draw.js";
import { addCounts, type Counts, type Row, type SeedResult } from "../drivers/engine/result.js";
import type { Point } from "../drivers/engine/run-trace.js";
import { GO_AHEAD, STALL_MS } from "../trace/generate/moves/stalls.js";
import { unanswered } from "../trace/generate/moves/steps.js";
import type { Step, Trace } from "../trace/schema.js";
import { runOnce } from "./run-once.js";

/** Each race is a run of its own, so a trace that offers more than this is sampled. */
const MOST_RACES = 200;
/** How often the race that left the most files is repeated, and the offsets from its operation to try each time. */
const MOST_REPEATS = 30;
const SHIFTS = [0, 1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6];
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
/** Also tried if the trace delays or buries messages. */
const RETRY_CALLS: readonly (readonly Step[])[] = [
  [{ op: "browse", from: "dead", await: false }],
  [{ op: "bury", count: ALL, await: false }],
  [
    { op: "squeeze", bytes: 0, await: false },
    ...spec.STATES.map((from): Step => ({ op: "browse", from, await: false })),
  ],
  [{ op: "requeue", count: ALL, delayMs: 10, await: false }],
  [
    { op: "revive", all: true, await: false },
    { op: "fetchBatch", max: ALL, await: false },
  ],
  [
    { op: "clock", jumpMs: 2 ** 33, await: false },
    { op: "fetchBatch", max: ALL, await: false },
  ],
];
const EMPTY_OUT: readonly Step[] = [{ op: "ack", count: ALL }, { op: "drain" }, { op: "flush" }];

interface Race {
  readonly stepIndex: number;
  /** The disk operations of the upkeep that come first. */
  readonly after: number;
  readonly call: readonly Step[];
  /** How long the operation is held back. Without it, the operation goes ahead. */
  readonly stallMs: number | undefined;
}

export async function sweepRaces(trace: Trace): Promise<SeedResult> {
  const points: Point[] = [];
  const base = await runOnce(trace, { onPoint: (point) => void points.push(point) });
  if (base.finding || base.unjudged) return base;
  const { counts } = base;
  const draw = new Draw(trace.seed ?? 0);
  const parks = trace.steps.some((step) => step.op === "bury" || "delayMs" in step);
  const calls = parks ? [...CALLS, ...RETRY_CALLS] : CALLS;
  const races = points
    .filter(({ stepIndex }) => ["flush", "wait"].includes(trace.steps[stepIndex]?.op ?? ""))
    .flatMap((point) =>
      calls.flatMap((call) => [draw.among(STALL_MS), undefined].map((stallMs): Race => ({ ...point, call, stallMs }))),
    );
  const sweep = new Sweep(trace, counts);
  let suspect = { race: races[0], files: 0 };
  for (const race of races.filter(() => draw.chance(MOST_RACES / races.length))) {
    const crashes = draw.chance(1 / 4);
    const files = await sweep.run([...stepsOf(trace, race), ...(crashes ? [crashOf(draw)] : EMPTY_OUT)]);
    if (sweep.result) return sweep.result;
    if (!crashes && files > suspect.files) suspect = { race, files };
  }
  if (suspect.race) await sweep.repeat(suspect.race);
  return sweep.result ?? { counts };
}

const crashOf = (draw: Draw): Step => ({ op: "crash", seed: draw.below(10_000) });

class Sweep {
  /** Set once a run does not hold. */
  result: SeedResult | undefined;

  constructor(
    private readonly trace: Trace,
    private readonly counts: Counts,
  ) {}

  /** Gives the number of files that the queue had after the last step. */
  async run(steps: Step[]): Promise<number> {
    let files = 0;
    const onRow = ({ stats }: Row): void => {
      files = stats?.files ?? 0;
    };
    const result = await runOnce({ ...this.trace, steps }, { onRow });
    addCounts(this.counts, { ...result.counts, "races swept": 1 });
    if (result.finding || result.unjudged) this.result = { ...result, counts: this.counts };
    return files;
  }

  /**
   * Files leaked by one race can hide among the spare segments that the Disk promise allows. So the race is repeated in
   * one process, for as long as each repeat leaves more files in the emptied queue.
   */
  async repeat(race: Race): Promise<void> {
    let [steps, files]: [Step[], number] = [[], 0];
    for (let repeats = 0, hasGrown = true; hasGrown && repeats < MOST_REPEATS; repeats++) {
      hasGrown = false;
      for (const after of SHIFTS.map((shift) => race.after + shift).filter((after) => after >= 0)) {
        const again = stepsOf(this.trace, { ...race, after }).filter(({ op }) => op !== "restart" && op !== "crash");
        const longer = [...steps, ...again, ...EMPTY_OUT];
        const left = await this.run(longer);
        if (this.result) return;
        hasGrown = left > files;
        if (hasGrown) [steps, files] = [longer, left];
        if (hasGrown) break;
      }
    }
  }
}

function stepsOf({ steps }: Trace, { stepIndex, after, call, stallMs }: Race): Step[] {
  const upkeep = unanswered(steps[stepIndex] as Step);
  const reach: Step[] = after > 0 ? [{ op: "advance", operations: after }] : [];
  const race: Step[] =
    stallMs === undefined
      ? [upkeep, ...reach, ...call]
      : [{ op: "stall", after, forMs: stallMs }, upkeep, GO_AHEAD, ...call, GO_AHEAD];
  return [...steps.slice(0, stepIndex), ...race, { op: "wait", ms: 0 }];
}

import type { Mix } from "../../trace/generate/mixes.js";
import { generateTrace } from "../../trace/generate/traces.js";
import type { Step, Trace } from "../../trace/schema.js";
import type { Terms } from "./contract.js";

const CALLS = { publish: 24, publishBatch: 12, fetch: 18, fetchBatch: 6, ack: 12, requeue: 12, drain: 2, churn: 0.3 };
const RESTARTS: Mix["weights"] = { ...CALLS, restart: 9 };
const KILLS: Mix["weights"] = { ...CALLS, restart: 3, kill: 4, crashSoon: 10, killThenPower: 1 };

/** A batch is a call for each message here, and a call has far fewer moments than the engine has disk operations. */
const LONGEST_BATCH = 1100;
const MOST_MOMENTS = 8;

const SWEPT_MOMENTS = 5;
const PUBLISH: Step = { op: "publish", size: 40 };
const SWEPT_CALLS: readonly Step[] = [
  PUBLISH,
  { op: "ack" },
  { op: "restart" },
  PUBLISH,
  { op: "fetch" },
  { op: "requeue" },
];

/** Bodies at the sizes where length fields and buffers overflow, with each fill that can pass for framing. */
const EDGES: readonly Step[] = [
  { op: "drain" },
  { op: "publishBatch", sizes: [0, 1, 256, 4096, 65_536, 2 ** 20 + 1] },
  ...(["zeros", "zeros", "ones", "text"] as const).map((fill): Step => ({ op: "publish", size: 32, fill })),
  { op: "restart" },
];

/** Seeds take turns at these. Each kill costs a new process, so only odd seeds have any. */
const KINDS: readonly (Mix & { readonly ending?: (turn: number) => readonly Step[] })[] = [
  { weights: { ...RESTARTS, thinOut: 1, flood: 0.5 }, phaseMoves: 24 },
  { weights: KILLS, phaseMoves: 12 },
  { weights: RESTARTS, phaseMoves: 16, ending: () => EDGES },
  { weights: RESTARTS, phaseMoves: 8, ending: sweep },
];

export function targetTrace(seed: number, { offers }: Terms): Trace {
  const { ending, ...mix } = KINDS[seed % KINDS.length] as (typeof KINDS)[number];
  const transientPercents = offers.includes("transient") ? [0, 30, 50] : [0];
  // The engine's default sizes bring the large bodies and the long batches.
  const trace = generateTrace({ ...mix, transientPercents, defaultsPercent: 20 }, seed);
  const last = ending?.(Math.floor(seed / KINDS.length)) ?? [];
  return { version: 1, seed: trace.seed ?? 0, steps: [...trace.steps.flatMap(forTarget), ...last] };
}

/** Kills one kind of call at each of several moments in a row, since chance can miss one moment for long. */
function sweep(turn: number): Step[] {
  const call = SWEPT_CALLS[turn % SWEPT_CALLS.length] as Step;
  const round = Math.floor(turn / SWEPT_CALLS.length);
  const first = round % 3 === 2 ? SWEPT_MOMENTS : 0;
  return Array.from({ length: SWEPT_MOMENTS }, (_, moment): Step[] => [
    PUBLISH,
    PUBLISH,
    { op: "fetch" },
    { op: "crash", after: first + moment },
    call,
  ]).flat();
}

/** The step without what only the engine and its simulated disk can obey. */
function forTarget(step: Step): Step[] {
  switch (step.op) {
    case "flush":
    case "wait":
      return [];
    case "restart":
      return [{ op: "restart" }];
    case "publishBatch":
      return [{ ...step, count: Math.min(step.count ?? step.sizes.length, LONGEST_BATCH) }];
    case "fetchBatch":
      return [{ op: "fetchBatch", max: step.max }];
    case "crash": {
      const after = step.after === undefined ? {} : { after: step.after % MOST_MOMENTS };
      const again = step.again?.slice(0, 1).map((kill) => ({ after: kill.after % MOST_MOMENTS }));
      return [{ op: "crash", ...after, ...(again && { again }) }];
    }
    default:
      return [step];
  }
}

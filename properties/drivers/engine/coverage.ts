// A green run means little unless it went somewhere. These are the situations that the generators must reach.
import { HANDOVERS, STATES, type State } from "../../../model/index.js";
import type { Observation } from "../../promises/observation.js";
import type { Effects } from "./effects.js";
import { hasCode } from "./health.js";
import type { History } from "./history.js";
import type { Counts } from "./result.js";
import type { World } from "./world.js";

type Situation = (seen: Observation, history: History) => boolean;

const publishes = ({ calls }: Observation) => calls.filter((call) => call.kind === "publish");
const hasBody = (seen: Observation, isWanted: (size: number) => boolean): boolean =>
  seen.effects.delivered.some(({ id }) => isWanted(seen.ledger.sizeOf(id)));

const SITUATIONS: Record<string, Situation> = {
  ...Object.fromEntries(
    STATES.map((state) => [`state: ${state}`, ({ stats }: Observation) => stats.states[state] > 0]),
  ),
  "all five lanes non-empty": ({ stats: { lanes } }) =>
    Math.min(lanes.q1, lanes.q2, lanes.delta, lanes.q3, lanes.q4) > 0,
  "a batch fetched": ({ calls }) => calls.some((call) => call.kind === "fetch" && (call.value?.length ?? 0) > 1),
  "a waiting fetch or consumer served": (_, { handedOver }) => handedOver.length > 0,
  "calls in flight together": ({ calls }) => calls.length > 1,
  "an empty body delivered": (seen) => hasBody(seen, (size) => size === 0),
  "a body larger than a segment delivered": (seen) => hasBody(seen, (size) => size > seen.settings.segmentBytes),
  "a file added": ({ before, stats }) => stats.files > before.files,
  "a file deleted": ({ before, stats }) => stats.files < before.files,
  "live bodies moved by compaction": ({ io }) => io.rewrites > 0 && io.reads > 0,
  "a publish refused as TOO_LARGE": (seen) => publishes(seen).some(({ error }) => hasCode(error, "TOO_LARGE")),
  "a publish refused as FULL": (seen) => publishes(seen).some(({ error }) => hasCode(error, "FULL")),
};
const SITUATION_LIST = Object.entries(SITUATIONS).map(([name, isReached]) => ({ name, isReached }));

const HANDOVER_NAMES = new Map(HANDOVERS.map((handover) => [handover, `hand-over: ${handover}`]));
const FETCH_NAMES = new Map(
  STATES.filter((state) => state !== "delta").map((state): [State, string] => [state, `fetched as ${state}`]),
);

/** What every full run must reach, in the order of the table. */
const GOALS: readonly string[] = [
  ...Object.keys(SITUATIONS),
  ...HANDOVER_NAMES.values(),
  ...FETCH_NAMES.values(),
  "reads saved by read-ahead or a batch",
];

export function countReached(world: World, seen: Observation, history: History): void {
  for (const { name, isReached } of SITUATION_LIST) if (isReached(seen, history)) world.count(name);
}

export function countMoves(world: World, { handovers, delivered }: Effects): void {
  for (const handover of handovers) world.count(HANDOVER_NAMES.get(handover) as string);
  for (const { state } of delivered) world.count(FETCH_NAMES.get(state) as string);
}

export function unreached(counts: Counts): string[] {
  return GOALS.filter((goal) => !counts[goal]);
}

/** The goals first, then whatever else was counted. */
export function coverageTable(counts: Counts, goals: readonly string[] = GOALS): string {
  const others = Object.keys(counts).filter((name) => !goals.includes(name));
  const lines = [...goals, ...others.sort()].map((name) => {
    const count = (counts[name] ?? 0).toLocaleString("en-US").padStart(12);
    return `${count}  ${name}${counts[name] ? "" : "  (not reached)"}`;
  });
  return lines.join("\n");
}

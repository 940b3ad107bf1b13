// Counts how often runs reach each coverage goal and each move between lanes.
import { HANDOVERS, STATES, type State } from "../../../model/index.js";
import { WITHDRAWAL_GOALS } from "../../promises/faults.js";
import { FULL_DISK_GOALS } from "../../promises/full-disk.js";
import { GOALS as PROMISE_GOALS } from "../../promises/index.js";
import { isTroubled, type Observation } from "../../promises/observation.js";
import { TIME_GOALS } from "../../promises/time.js";
import type { Effects } from "./effects.js";
import type { Counts } from "./result.js";
import type { Rig } from "./rig.js";

const SITUATIONS = Object.entries({ ...PROMISE_GOALS, ...TIME_GOALS, ...FULL_DISK_GOALS, ...WITHDRAWAL_GOALS });
const HANDOVER_NAMES = new Map(HANDOVERS.map((handover) => [handover, `hand-over: ${handover}`]));
const FETCH_NAMES = new Map(
  STATES.filter((state) => state !== "delta").map((state): [State, string] => [state, `fetched as ${state}`]),
);

/** What every full run must reach, in the order of the table. */
const GOALS: readonly string[] = [...Object.keys(PROMISE_GOALS), ...HANDOVER_NAMES.values(), ...FETCH_NAMES.values()];

export function countReached(rig: Rig, seen: Observation): void {
  for (const [name, isReached] of SITUATIONS) if (isReached(seen)) rig.count(name);
  if (!isTroubled(seen.trouble))
    rig.count(seen.lockstep?.retraced ? "lanes compared exactly" : "lanes not compared exactly");
}

export function countMoves(rig: Rig, { handovers, fetchedAs }: Effects): void {
  for (const handover of handovers) rig.count(HANDOVER_NAMES.get(handover) as string);
  for (const state of fetchedAs) rig.count(FETCH_NAMES.get(state) as string);
}

export function unreached(counts: Counts, goals: readonly string[] = GOALS): string[] {
  return goals.filter((goal) => !counts[goal]);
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

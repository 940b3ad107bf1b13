// Each kind of trace again, with headers, delays, deadlines, burial and a wall clock that jumps.
import { MIXES, type Mix } from "./mixes.js";

const RETRIES = {
  bury: 10,
  revive: 7,
  retry: 10,
  browse: 8,
  browseAmongCalls: 1,
  passTime: 12,
  clockBack: 4,
  idle: 2,
  misuseRetries: 2,
  fallDue: 8,
  expire: 8,
  expireBesideDue: 3,
  wakeForNothing: 2,
  parkAmongAcks: 2,
  delayAmongBacklog: 2,
  // Off: while a message is delayed, a wait of weeks would fire a timer for each second.
  waitForWeeks: 0,
};
const STOPS = { parkThenStop: 8, scatter: 4 };

const timed = (mix: Mix, more: Mix["weights"] = STOPS, changes: Partial<Mix> = {}): Mix => ({
  ...mix,
  timedPercents: [0, 10, 40],
  weights: { ...mix.weights, ...RETRIES, ...more },
  ...changes,
});

/** These moves include crashes. A real directory cannot lose power, and a crash lets damage look like a torn write. */
const NO_CRASHES = { fallDue: 0, expire: 0, delayAmongBacklog: 0 };

/** Seeds take them in turn. */
export const RETRY_MIXES: readonly Mix[] = [
  timed(MIXES.lockstep, STOPS, { phaseMoves: 12 }),
  timed(MIXES.crashes, STOPS, { phaseMoves: 10 }),
  timed(MIXES.concurrency, STOPS, { phaseMoves: 14 }),
  timed(MIXES.faults, STOPS, { phaseMoves: 10 }),
  timed(MIXES.damage, { ...NO_CRASHES, damageBacklog: 20, misreadBacklog: 20 }),
  timed(MIXES.crashDamage),
  timed(MIXES.real, { ...NO_CRASHES, browseAmongCalls: 0 }, { phaseMoves: 8 }),
  // With headers alone, every fetch has an exact cost.
  { ...MIXES.lockstep, phaseMoves: 14, timedPercents: [0], weights: { ...MIXES.lockstep.weights, browse: 8 } },
];

export const STALL_RETRIES: Mix = { ...MIXES.stalls, timedPercents: [0, 10, 40] };
export const COMMAND_RETRIES: Mix = timed(MIXES.commands);
export const SHORT_RETRIES: Mix = {
  ...MIXES.short,
  phaseMoves: 2,
  timedPercents: [0, 10, 40],
  weights: { fallDue: 3, expire: 3, parkThenStop: 4, parkAmongAcks: 2, delayAmongBacklog: 1 },
};
export const UPKEEP_RETRIES: Mix = { ...MIXES.upkeep, timedPercents: [0, 10], weights: { parkAmongAcks: 1 } };

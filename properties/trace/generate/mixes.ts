import type { Trace } from "../schema.js";
import type { MoveName } from "./moves/index.js";

/** A kind of trace: weights for its moves, which are short runs of steps. Each trace rescales the weights at random. */
export interface Mix {
  readonly weights: Partial<Record<MoveName, number>>;
  /**
   * The most moves in each of a trace's one to three phases. With "deck" the weights count cards instead, and a trace
   * is dealt a quarter to a half of them, which gives a short one more variety than independent draws would.
   */
  readonly phaseMoves: number | "deck";
  /** The move that ends each trace. */
  readonly last?: MoveName;
  readonly disk?: Trace["disk"];
  /** How often a trace runs under the engine's default sizes. Default 3. */
  readonly defaultsPercent?: number;
  /** A trace picks one from each of these lists. */
  readonly transientPercents?: readonly number[];
  readonly unawaitedPercents?: readonly number[];
  readonly latenciesMs?: readonly number[];
  /** The share of publishes with a delay, and with a deadline. If given, publishes also have headers. */
  readonly timedPercents?: readonly number[];
}

const TRAFFIC = { publish: 24, publishBatch: 12, fetch: 18, fetchBatch: 8, ack: 14, requeue: 8, flush: 6, purge: 2 };
const PAGING = { squeeze: 6, nudge: 6, headroom: 3, lift: 5, handBack: 2, catchUp: 2, fillAllLanes: 1 };
const UPKEEP = { restart: 4, wait: 3, drain: 1, thinOut: 0.6, pinEverySegment: 0.6, ackNewest: 1, churn: 0.5 };
const WAITERS = { waitForBatch: 5, consume: 5, abort: 3, waitThen: 4, waitInLine: 3 };
const SHORTCUTS = { squeezeUnderReadAhead: 0.2, holdWhileMemoryIsReused: 0.2 };
const EVERYDAY = { ...TRAFFIC, ...PAGING, ...UPKEEP };
const LOCKSTEP = {
  ...EVERYDAY,
  fillAllLanes: 4,
  window: 2,
  flood: 0.3,
  kill: 1,
  lateAck: 1,
  steadyAcks: 1,
  steadyTurns: 2,
  transientAtLimit: 0.3,
  misuse: 2,
  openAgain: 1,
  waitForBatch: 1,
  consume: 0.5,
  waitThen: 3,
  waitInLine: 1,
  thinEvenly: 0.4,
  waitForWeeks: 0.3,
  redeliverTwice: 1.5,
  fillSegmentExactly: 0.3,
  squeezeUnderReadAhead: 0.5,
  holdWhileMemoryIsReused: 0.5,
};
const UNTIDY = { unawaitedPercents: [0, 0, 40, 80], latenciesMs: [0, 0, 0, 20] };

/** For a move that is a whole trace. */
const only = (last: MoveName): Mix => ({
  disk: "simulated",
  phaseMoves: "deck",
  transientPercents: [0],
  weights: {},
  last,
});

export const MIXES = {
  /** Each takes a few milliseconds and tries several things, so the first few find a shallow bug. */
  quick: {
    disk: "simulated",
    phaseMoves: "deck",
    defaultsPercent: 0,
    transientPercents: [0, 50, 50, 100],
    weights: {
      publish: 1,
      fetchBatch: 1,
      ack: 1,
      flush: 1,
      nudge: 1,
      requeue: 1,
      purge: 1,
      restart: 1,
      handBack: 2,
      catchUp: 2,
      waitThen: 1,
      window: 1,
      stopAfter: 4,
    },
  },
  quickReal: { disk: "real", phaseMoves: "deck", weights: { publish: 1, fetch: 1, nudge: 1, ack: 1, flush: 1 } },
  real: { disk: "real", phaseMoves: 20, weights: LOCKSTEP },
  lockstep: { disk: "simulated", phaseMoves: 25, weights: { ...LOCKSTEP, crash: 2, stopAfter: 2, poll: 1 } },
  /** What a queue pads, pools and reads ahead is a share of its options, so tiny ones hide it. */
  magnitudes: {
    disk: "simulated",
    phaseMoves: "deck",
    defaultsPercent: 100,
    transientPercents: [0, 0, 50],
    weights: { redeliverEachSize: 2, mixSizes: 2, restAfterEachSize: 2, handBack: 1, kill: 1 },
  },
  crashes: {
    disk: "simulated",
    phaseMoves: 14,
    ...UNTIDY,
    transientPercents: [0, 0, 0, 30],
    weights: {
      ...EVERYDAY,
      crash: 6,
      crashSoon: 12,
      killThenPower: 4,
      tearThenOverwrite: 5,
      crashOnConfirm: 4,
      crashAfterTurns: 4,
      steadyTurns: 2,
      lateAck: 2,
      advance: 3,
      consume: 1,
    },
  },
  concurrency: {
    disk: "simulated",
    phaseMoves: 25,
    unawaitedPercents: [50, 80, 95],
    latenciesMs: [0, 0, 5, 50],
    weights: { ...EVERYDAY, ...WAITERS, advance: 20, crashSoon: 1, overtakeUpkeep: 2, stall: 6, ...SHORTCUTS },
  },
  commands: {
    disk: "simulated",
    phaseMoves: 6,
    last: "examine",
    ...UNTIDY,
    transientPercents: [0, 0, 30],
    weights: { ...EVERYDAY, steadyTurns: 4, compactFew: 3, crash: 3, examine: 2 },
  },
  /** Short, so that many are tried. */
  stalls: {
    disk: "simulated",
    phaseMoves: 2,
    transientPercents: [0, 0, 50, 100],
    weights: { stall: 10, compactFew: 1, stallReadAhead: 1 },
  },
  stallFaults: { disk: "simulated", phaseMoves: 2, transientPercents: [0, 0, 30], weights: { faultBehindStall: 1 } },
  faults: {
    disk: "simulated",
    phaseMoves: 14,
    ...UNTIDY,
    weights: {
      ...EVERYDAY,
      fault: 8,
      shortIo: 4,
      fullDisk: 3,
      heal: 3,
      failedSyncThenPower: 5,
      faultInCompaction: 4,
      drainWhenFull: 1,
      ...SHORTCUTS,
      reopenWhenFull: 5,
      faultThenCrash: 3,
      steadyTurns: 2,
      ackThroughShortage: 2,
      sparseWhenFull: 2,
      outgrowDisk: 1,
      crash: 4,
      advance: 2,
      consume: 1,
    },
  },
  /** Short, since only the first damage after a crash in a trace is tried. */
  crashDamage: {
    disk: "simulated",
    phaseMoves: 4,
    defaultsPercent: 20,
    weights: { ...EVERYDAY, kill: 4, flipAfterCrash: 60, crashAfterTurns: 20 },
  },
  // No crashes: after one, damage to the last writes cannot be told from a torn write.
  damage: {
    disk: "simulated",
    phaseMoves: 10,
    weights: {
      ...EVERYDAY,
      ackNewest: 0,
      damage: 14,
      damageBacklog: 8,
      ...SHORTCUTS,
      flippedRead: 6,
      misreadInCompaction: 3,
      misreadBacklog: 4,
      consume: 1,
    },
  },
  stallPairs: only("stallPairs"),
  bursts: only("bursts"),
  stopInLap: { ...only("stopInLap"), timedPercents: [0, 0, 40] },
  firstToSeeTime: { ...only("firstToSeeTime"), transientPercents: [0, 50], timedPercents: [0] },
  browseIntoRest: { ...only("browseIntoRest"), latenciesMs: [50, 200] },
  failAtBoundary: only("failAtBoundary"),
  sparseBacklog: { ...only("sparseBacklog"), transientPercents: [0, 50, 100] },
  /** For the race sweep: mostly moves that give upkeep work to do. */
  upkeep: {
    disk: "simulated",
    phaseMoves: 2,
    defaultsPercent: 0,
    transientPercents: [0, 0, 50],
    weights: { compactFew: 10, thinOut: 3, publishBatch: 2, nudge: 2, requeue: 1, ack: 1, flush: 1, wait: 2 },
  },
  /** For the sweeps, which run a trace once for each of its disk operations. */
  short: {
    disk: "simulated",
    phaseMoves: 5,
    defaultsPercent: 1,
    ...UNTIDY,
    transientPercents: [0, 0, 0, 30],
    weights: {
      ...EVERYDAY,
      fillAllLanes: 0,
      pinEverySegment: 0.1,
      ackNewest: 0.3,
      flush: 12,
      purge: 4,
      drain: 4,
      thinOut: 0.5,
      compactFew: 30,
      churn: 0.2,
      steadyTurns: 3,
      window: 3,
      crashSoon: 2,
    },
  },
} as const satisfies Record<string, Mix>;

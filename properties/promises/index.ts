// The promises of docs/promises.md. Each has a file with its claims, its checks and its coverage goals.

import type { spec } from "../../model/index.js";
import type { Verdict } from "../history/index.js";
import { AT_LEAST_ONCE, AT_LEAST_ONCE_GOALS } from "./at-least-once.js";
import { checkDisk, DISK_GOALS } from "./disk.js";
import { checkFlush, DURABILITY, DURABILITY_GOALS } from "./durability.js";
import { checkFaultsPass, checkLetsExit, checkWithdrawn, FAULTS_GOALS } from "./faults.js";
import { fullDiskCheck } from "./full-disk.js";
import { checkIdle } from "./idle.js";
import { INTEGRITY, INTEGRITY_GOALS } from "./integrity.js";
import { checkStructure, LANES_GOALS } from "./lanes.js";
import { checkMemory, MEMORY_GOALS } from "./memory.js";
import type { Check, Goals } from "./observation.js";
import { checkCounts, ORDER, ORDER_GOALS } from "./order.js";
import { READS_GOALS, readsCheck } from "./reads.js";
import { checkTime, TIME } from "./time.js";
import { type Claim, Violation } from "./violation.js";
import { WRITES_GOALS, writesCheck } from "./writes.js";

/** These run before the lanes are compared: a wrong count also makes the lanes differ, and is the clearer report. */
export const FIRST_CHECKS: readonly Check[] = [checkStructure, checkCounts, checkTime];

/** For a queue that has just been opened, to be run at each idle moment. */
export function laterChecks(isNew: boolean): Check[] {
  return [
    checkMemory,
    checkDisk,
    writesCheck(isNew),
    readsCheck(),
    checkFlush,
    fullDiskCheck(),
    checkFaultsPass,
    checkWithdrawn,
    checkLetsExit,
    checkIdle,
  ];
}

export const GOALS: Goals = {
  ...LANES_GOALS,
  ...ORDER_GOALS,
  ...DURABILITY_GOALS,
  ...AT_LEAST_ONCE_GOALS,
  ...INTEGRITY_GOALS,
  ...READS_GOALS,
  ...WRITES_GOALS,
  ...MEMORY_GOALS,
  ...DISK_GOALS,
  ...FAULTS_GOALS,
};

const CLAIM_OF_RULE: Record<spec.Breach["rule"], Claim> = {
  order: ORDER.oldestFirst,
  delivery: ORDER.oldestFirst,
  requeue: ORDER.oldestFirst,
  exclusive: ORDER.oldestFirst,
  batch: ORDER.batch,
  ids: ORDER.ids,
  counts: ORDER.counts,
  durability: DURABILITY.survives,
  acks: AT_LEAST_ONCE.staysGone,
  redelivered: AT_LEAST_ONCE.flags,
  attempts: AT_LEAST_ONCE.flags,
  standing: TIME.lasting,
  early: TIME.neverEarly,
  expired: TIME.neverExpired,
  dead: TIME.staysDead,
  browse: TIME.browse,
  integrity: INTEGRITY.bytes,
};

/** The history had too many possible states for the checker to follow. */
export class GaveUp extends Error {}

export function requireHolds(verdict: Verdict): void {
  if (verdict.kind === "unjudged") throw new GaveUp(verdict.why);
  if (verdict.kind === "holds") return;
  const { rule, expected, actual } = verdict.breach;
  throw new Violation(CLAIM_OF_RULE[rule], expected, actual);
}

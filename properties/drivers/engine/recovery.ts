// Holds what a reopened queue contains against the outcomes that the model allows.
import * as model from "../../../model/index.js";
import { Effects } from "./effects.js";
import { HEALTHY, type Health, isHealthy } from "./health.js";
import type { History, Received } from "./history.js";
import { Judge, requireBytes, requireFlag } from "./judge.js";
import type { Ledger } from "./ledger.js";
import { presumeIds } from "./presume-ids.js";
import { listIds, Violation } from "./promises.js";

const ACK_DELAY_MS = 100;

/** How a process ended, and all that is needed to judge the next open. */
export interface Ending {
  /** As it was before `history`. Never changed. */
  readonly ledger: Ledger;
  readonly history: History;
  readonly health: Health;
  /** The worst that happened since. A close that fails is as good as a kill. */
  readonly by: "close" | "kill" | "power";
  /** Milliseconds that the trace had waited. */
  readonly waitedMs: number;
}

export interface Recovered {
  readonly ledger: Ledger;
  readonly effects: Effects;
}

export function endingAtRest(ledger: Ledger, by: Ending["by"]): Ending {
  return { ledger, history: { calls: [], handedOver: [], hasHiddenTakers: false }, health: HEALTHY, by, waitedMs: 0 };
}

export function endedAgain(ending: Ending, by: "kill" | "power"): Ending {
  return { ...ending, by: ending.by === "power" ? "power" : by };
}

/** For a close that succeeded with nothing in doubt, which has one outcome. */
export function judgeRestart(ending: Ending, pageEntries: number): Recovered {
  const [ledger, effects] = [ending.ledger.clone(), new Effects()];
  new Judge(ledger, ending.history, ending.health, effects).run();
  return reopened(ledger, effects, model.restart(ledger.queue, pageEntries));
}

/** `survivors` is everything that the reopened queue delivers, in order. */
export function judgeSurvivors(ending: Ending, survivors: readonly Received[], pageEntries: number): Recovered {
  const { ledger, history, health } = ending;
  const objections: unknown[] = [];
  // On a failing disk, a publish that was cut off stays in doubt: it may have been about to be refused.
  for (const guess of isHealthy(health) ? presumeIds(history, ledger.highestId, survivors) : [history]) {
    try {
      return judgeGuess({ ...ending, history: guess }, survivors, pageEntries);
    } catch (error) {
      if (!(error instanceof Violation)) throw error;
      objections.push(error);
    }
  }
  throw objections[0];
}

function judgeGuess(ending: Ending, found: readonly Received[], pageEntries: number): Recovered {
  const [ledger, effects] = [ending.ledger.clone(), new Effects()];
  new Judge(ledger, ending.history, ending.health, effects).run();
  for (const received of found) ledger.resolveDoubt(received);

  const possible = new Set(model.maySurvive(ledger.queue).map(({ id }) => id));
  const survivors = found.filter(({ id, body }) => body !== undefined || possible.has(id));
  const ids = survivors.map(({ id }) => id);
  const queue = without(ledger.queue, (id) => ledger.optional.has(id) && !ids.includes(id));
  const objection = model.crashObjection(queue, ids);
  if (objection !== undefined) {
    const owed = listIds(model.mustSurvive(queue).map(({ id }) => id));
    const expected = `all of ${owed}, and nothing but ${listIds([...possible].map(Math.ceil))}`;
    throw new Violation(
      ids.every((id) => possible.has(id)) ? "survives" : "staysGone",
      expected,
      `${listIds(ids)}: ${objection}`,
    );
  }
  if (ending.by !== "power" && isHealthy(ending.health)) requireOldAcks(ledger, ids, ending.waitedMs);

  const isClean = ending.by === "close" && isHealthy(ending.health);
  const step = isClean ? model.restart(queue, pageEntries) : model.crash(queue, ids, pageEntries);
  const expected = model.ready(step.next);
  for (const [at, received] of survivors.entries()) {
    requireBytes(ledger, received);
    if (received.body !== undefined) requireFlag(expected[at] as model.Message, received.redelivered);
  }
  return reopened(ledger, effects, step);
}

/** An ack that is on its way has reached the cache once the disk is idle, and only a power loss can undo it. */
function requireOldAcks(ledger: Ledger, ids: readonly number[], waitedMs: number): void {
  const late = ids.filter((id) => waitedMs - (ledger.ackedAtMs.get(id) ?? waitedMs) >= ACK_DELAY_MS);
  if (late.length > 0) throw new Violation("ackDelay", `${listIds(late)} stay acked after a kill`, "they are back");
}

function without(queue: model.Queue, isGone: (id: number) => boolean): model.Queue {
  const kept = (messages: model.Messages): model.Messages => messages.filter(({ id }) => !isGone(id));
  const lanes = Object.fromEntries(model.LANES.map((lane) => [lane, kept(queue[lane])]));
  return { ...queue, ...lanes, unacked: kept(queue.unacked), undurablePurges: queue.undurablePurges.map(kept) };
}

/** From here on all that was found counts as confirmed, so the next recovery cannot take it back. */
function reopened(ledger: Ledger, effects: Effects, step: model.Step): Recovered {
  ledger.queue = effects.add(step);
  ledger.highestId = Math.floor(ledger.highestId);
  const live = new Set(model.ready(ledger.queue).map(({ id }) => id));
  for (const id of ledger.sent.keys()) if (!live.has(id)) ledger.sent.delete(id);
  ledger.doubts = [];
  ledger.optional.clear();
  ledger.ackedAtMs.clear();
  return { ledger, effects };
}

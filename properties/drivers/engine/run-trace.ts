import { setImmediate as nextTurn } from "node:timers/promises";
import type { Operation } from "../../disk/index.js";
import { describeError, FAULTS } from "../../promises/faults.js";
import { GaveUp } from "../../promises/index.js";
import { failureOf, listIds, Violation } from "../../promises/violation.js";
import type { Trace } from "../../trace/schema.js";
import { weighTrace } from "../heap/weigh.js";
import { repeatTrace } from "../repetition/repeat.js";
import { countMoves } from "./coverage.js";
import { Effects } from "./effects.js";
import { Refused } from "./harm.js";
import { ioSince } from "./meter.js";
import { Player } from "./player.js";
import { RealMachine } from "./real-machine.js";
import type { Failure, Row, RunResult, RunSettings } from "./result.js";
import { Witness } from "./witness.js";

/** A moment at which a disk operation is in flight: `after` others have finished in this step. */
export interface Point {
  readonly stepIndex: number;
  readonly after: number;
  readonly operation: Operation;
}

export interface SweepSettings extends RunSettings {
  /** Called at each point of the trace's own steps, on the simulated disk. */
  readonly onPoint?: (point: Point, player: Player) => void;
}

/** Drives the engine and the model through a trace, and gives the first broken promise. Run one at a time. */
export async function runTrace(trace: Trace, { onRow, onPoint, isWatched }: SweepSettings = {}): Promise<RunResult> {
  if (trace.check === "heap") return weighTrace(trace, { onRow });
  if (trace.check !== undefined) return repeatTrace(trace);
  const player = new Player(trace);
  const { rig } = player;
  const witness = isWatched ? new Witness(rig, player.lifecycle) : undefined;
  rig.watcher = witness;
  let [stepIndex, after] = [0, 0];
  rig.onOperation = (operation) => {
    if (stepIndex < trace.steps.length) onPoint?.({ stepIndex, after: after++, operation }, player);
  };

  let failure: Failure | undefined;
  let unjudged: RunResult["unjudged"];
  try {
    await catchingEscapes(async (requireNoEscape) => {
      for (; stepIndex <= trace.steps.length; stepIndex++) {
        const step = trace.steps[stepIndex];
        [after, player.ioBefore, player.effects] = [0, { ...rig.meter.io }, new Effects()];
        await (step ? player.play(step) : player.playClosingChecks());
        if (step === undefined) await nextTurn();
        requireNoEscape();
        countMoves(rig, player.effects);
        if (step === undefined) return;
        onRow?.({ ...rowOf(player, stepIndex), sight: witness?.sight() });
      }
    });
  } catch (error) {
    if (error instanceof Violation) failure = failureOf(error, stepIndex);
    else if (error instanceof GaveUp) unjudged = unjudgedOf(error);
    else if (!(error instanceof Refused)) throw error;
    else
      player.effects.errors.push(
        "the trace ends here: the queue rightly gave CORRUPT for earlier damage that cannot be undone",
      );
    onRow?.({ ...rowOf(player, stepIndex), sight: witness?.sight() });
  } finally {
    if (rig.machine instanceof RealMachine) await rig.machine.dispose();
    else rig.machine.crash({ by: "kill", seed: 0 });
  }
  rig.count(rig.machine instanceof RealMachine ? "traces on a real directory" : "traces on the simulated disk");
  const counts = Object.assign(rig.counts, { traces: 1, steps: Math.min(stepIndex + 1, trace.steps.length) });
  return { failure, counts, ...(unjudged && { unjudged }) };
}

export function unjudgedOf({ message }: GaveUp): RunResult["unjudged"] {
  return [{ reason: `The checker gave up: ${message}.`, wayOut: "Leave fewer calls in flight at a crash." }];
}

/** Turns a rejection that nobody handles into a broken promise, at the next call of `requireNoEscape`. */
async function catchingEscapes<T>(work: (requireNoEscape: () => void) => Promise<T>): Promise<T> {
  const escaped: unknown[] = [];
  const onEscape = (reason: unknown): void => void escaped.push(reason);
  process.on("unhandledRejection", onEscape);
  try {
    return await work(() => {
      if (escaped.length > 0)
        throw new Violation(FAULTS.noEscape, "every rejection is handled", describeError(escaped[0]));
    });
  } finally {
    await nextTurn();
    process.off("unhandledRejection", onEscape);
  }
}

function rowOf({ rig, lifecycle, effects, ioBefore }: Player, stepIndex: number): Row {
  const { session } = lifecycle;
  const { reads, writes, syncs } = ioSince(ioBefore, rig.meter.io);
  const { delivered } = effects;
  const isAtRest = !session?.client.calls.length;
  const notes = [
    ...(effects.published.length > 0 ? [`published ${listIds(effects.published)}`] : []),
    ...(delivered.length > 0 ? [`delivered ${listIds(delivered)}`] : []),
    ...effects.errors.slice(0, 3),
    ...(isAtRest ? [] : ["in flight"]),
  ];
  return {
    stepIndex,
    model: isAtRest ? session?.follower.lanes : undefined,
    handovers: effects.handovers,
    sizeOf: session?.sizeOf ?? (() => 0),
    stats: session?.client.queue.stats(),
    memoryLimit: session?.settings.memoryLimit ?? 0,
    io: { reads, writes, syncs },
    modelReads: effects.reads,
    delivered,
    note: notes.join("; "),
  };
}

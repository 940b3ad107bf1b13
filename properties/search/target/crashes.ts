// Which crashes to try, of all that a recorded run allows.
import { Draw } from "../../disk/draw.js";
import { drawLoss, EVERYTHING_LOST, type Loss, lossesOf, MOST_LOSSES } from "../../disk/recorded/losses.js";
import type { Point, Recorder, Snapshot } from "../../drivers/target/recorder.js";
import type { StepOf } from "../../trace/schema.js";

/** With no loss, it is a kill. */
export interface Crash {
  readonly point: Point;
  readonly loss?: Loss | undefined;
}

/** Describes a crash that broke a promise, so that similar crashes are tried first in a smaller trace. */
export interface Clue {
  readonly loss: string | undefined;
  readonly shape: string;
  /** How many images it took to find again. */
  readonly images: number | undefined;
}

export function clueOf({ point, loss }: Crash, images?: number): Clue {
  return { loss: loss?.name, shape: point.shape, images };
}

export interface Choosing {
  readonly step: StepOf<"crash">;
  readonly isBetweenCalls: boolean;
  /** Mixes the order, for a search that will stop early. Otherwise the last step's points come first. */
  readonly seed?: number | undefined;
  readonly like?: Clue | undefined;
}

/** The step that was under way. */
export function stepAt({ entries }: Recorder, { seen }: Point): number {
  return entries.slice(0, seen).reduce((last, { stepIndex }) => Math.max(last, stepIndex), 0);
}

/** The calls that had started and not returned. */
export function callsAt({ entries }: Recorder, { seen }: Point): string[] {
  const open = new Map<string, string>();
  for (const { mark, call, event } of entries.slice(0, seen)) {
    const [edge, id = ""] = mark?.split(" ") ?? [];
    if (edge === "start") open.set(id, `${call}()`);
    else if (event?.kind === "stop") open.clear();
    else open.delete(id);
  }
  return [...open.values()];
}

function pointsOf(recorder: Recorder, { isBetweenCalls }: Choosing): Point[] {
  const { points } = recorder;
  return isBetweenCalls ? points.filter((point) => point === points.at(-1) || !callsAt(recorder, point)[0]) : points;
}

/** The points of the last step that made a call. */
function latest(recorder: Recorder, points: readonly Point[]): Point[] {
  const lastStep = stepAt(recorder, points.at(-1) as Point);
  const first = recorder.entries.findIndex(({ stepIndex }) => stepIndex === lastStep);
  return points.filter(({ seen }) => seen > first);
}

/** With a `seed`, a crash at a random point of the previous step. With none, a crash once that step is over. */
export function oneCrash(recorder: Recorder, choosing: Choosing): Crash {
  const { by, seed, survival } = choosing.step;
  const draw = new Draw(seed ?? 0);
  const points = pointsOf(recorder, choosing);
  const near = latest(recorder, points);
  const unsafe = near.filter(({ snapshot }) => snapshot.replica.hasUnsynced);
  const point = (seed === undefined ? undefined : draw.among(unsafe[0] ? unsafe : near)) ?? (points.at(-1) as Point);
  const { replica } = point.snapshot;
  if (by === "kill") return { point };
  if (survival) return { point, loss: drawLoss(replica, draw, survival) };
  return { point, loss: seed === undefined ? EVERYTHING_LOST : draw.among(lossesOf(replica, draw)) };
}

/** A point's weight is multiplied by these, and the lightest is tried first. */
const WEIGHTS = { luck: 8, unsuspicious: 4, beforeFault: 100, notLatest: 1000 };

/** Lower weights are tried first: points of a rare shape, and above all a call that returns while data is unsynced. */
function weigh(recorder: Recorder, choosing: Choosing): { point: Point; weight: number }[] {
  const { seed, like } = choosing;
  const points = pointsOf(recorder, choosing);
  const near = new Set(latest(recorder, points));
  // Crash right after a fault, before the next write or sync can hide what it did.
  const urgent = points.filter(({ followsFault, isReturn }) => followsFault && isReturn).slice(0, 2);
  const alike = new Map<string, number>();
  return (seed === undefined ? points.toReversed() : points).map((point) => {
    const nth = (alike.get(point.shape) ?? 0) + 1;
    alike.set(point.shape, nth);
    if (point.shape === like?.shape) return { point, weight: 0 };
    if (urgent.includes(point) || point === points.at(-1)) return { point, weight: 1 / WEIGHTS.luck };
    // Prefer the second point of a shape: it is still quick to reach, and has more data to lose than the first.
    const rarity = seed === undefined ? nth : Math.abs(nth - 2) + 1;
    const factors = [
      point.isReturn && point.snapshot.replica.hasUnsynced ? 1 : WEIGHTS.unsuspicious,
      urgent[0] && !point.followsFault ? WEIGHTS.beforeFault : 1,
      seed === undefined && !near.has(point) ? WEIGHTS.notLatest : 1,
    ];
    return { point, weight: factors.reduce((product, factor) => product * factor, rarity) };
  });
}

/**
 * Every point, with each way to lose power there. Plain losses come first. The losses at a point are listed only when
 * its turn comes, since that takes a look at every unsynced sector.
 */
export function* everyCrash(recorder: Recorder, choosing: Choosing): Generator<Crash> {
  const { step, seed, like } = choosing;
  const draw = new Draw(seed ?? 0);
  const ranks = step.by === "power" && !like ? MOST_LOSSES : 1;
  const turns = weigh(recorder, choosing).flatMap(({ point, weight }) =>
    Array.from({ length: ranks }, (_, rank) => {
      const luck = seed === undefined ? 1 : 1 + draw.below(WEIGHTS.luck);
      return {
        point,
        rank,
        weight: (rank === 0 ? weight : Math.max(weight, WEIGHTS.unsuspicious)) * (rank + 2) * luck,
      };
    }),
  );
  const listed = new Map<Snapshot, Loss[]>();
  for (const { point, rank } of turns.sort((a, b) => a.weight - b.weight)) {
    if (step.by !== "power") {
      yield { point };
      continue;
    }
    const losses = listed.get(point.snapshot) ?? lossesOf(point.snapshot.replica, new Draw(point.seen));
    listed.set(point.snapshot, losses);
    const named = losses.filter(({ name }) => name === like?.loss);
    for (const loss of named.length > 0 ? named : losses.slice(rank, rank + 1)) yield { point, loss };
  }
}

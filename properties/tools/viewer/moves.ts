import { type Handover, LANES, type Message, type Queue } from "../../../model/index.js";
import type { Place } from "./recording.js";

export const PLACES: readonly Place[] = ["unacked", ...LANES];

/** Ids by the move that they made, in the order of the moves. */
export type Moved = Map<Handover, number[]>;

/** Says which messages took each of a step's hand-overs, from the queue before and after it. */
export function movesOf(
  handovers: readonly Handover[],
  delivered: readonly number[],
  before?: Queue,
  after?: Queue,
): Moved {
  const moved: Moved = new Map(handovers.map((handover) => [handover, []]));
  const taken = [...new Set(handovers)];
  const add = (kind: Handover, id: number): unknown => moved.get(kind)?.push(id);

  if (before && after) {
    const recovered = taken.includes("recovery → q3");
    const changed = PLACES.filter((place) => before[place] !== after[place]);
    const [was, now] = [locate(before, changed), locate(after, changed)];
    const parked = new Set(before.parked.map(({ id }) => id));
    const origin = (id: number): string => (parked.has(id) ? "returned" : "publish");
    for (const [id, { place, message }] of now) {
      const old = was.get(id);
      const from = recovered && (place === "q3" || place === "delta") ? "recovery" : (old?.place ?? origin(id));
      for (const handover of route(from, place, taken) ?? []) add(handover, id);
      const held = place === "unacked" || place === "returned";
      if (held && old?.message.inRam && !message.inRam) add("held → disk", id);
    }
    // Delivered and acked within the step.
    for (const id of delivered) {
      const from = now.has(id) ? undefined : was.get(id)?.place;
      for (const handover of (from && route(from, "unacked", taken)) ?? []) add(handover, id);
    }
  }
  return moved;
}

function locate(queue: Queue, places: readonly Place[]): Map<number, { place: Place; message: Message }> {
  return new Map(places.flatMap((place) => queue[place].map((message) => [message.id, { place, message }] as const)));
}

/** A chain of hand-overs from one place to another. A message can take several in one step. */
function route(from: string, to: Place, handovers: readonly Handover[]): Handover[] | undefined {
  if (from === to) return [];
  for (const handover of handovers) {
    const [start, end = ""] = handover.replace("consumer", "unacked").split(" → ");
    if (start !== from) continue;
    const unused = handovers.filter((other) => other !== handover);
    const rest = route(end, to, unused);
    if (rest) return [handover, ...rest];
  }
  return undefined;
}

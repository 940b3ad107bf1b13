import { type Handover, LANES, type Message, type Queue } from "../../../model/index.js";
import type { Departure, Frame, Move, Place } from "./recording.js";

export const PLACES: readonly Place[] = ["unacked", ...LANES];

/** Ids by the move that they made, in the order of the moves. */
export type Moved = Map<Move["kind"], number[]>;

/** Says which messages took each of a step's hand-overs, and which left, from the queue before and after it. */
export function movesOf(op: Frame["op"], handovers: readonly Handover[], before?: Queue, after?: Queue): Moved {
  const moved: Moved = new Map(handovers.map((handover) => [handover, []]));
  const taken = [...new Set(handovers)];
  const add = (kind: Move["kind"], id: number): void => {
    if (!moved.has(kind)) moved.set(kind, []);
    moved.get(kind)?.push(id);
  };

  if (before && after) {
    const recovered = taken.includes("recovery → q3");
    const changed = PLACES.filter((place) => before[place] !== after[place]);
    const [was, now] = [locate(before, changed), locate(after, changed)];
    for (const [id, { place, message }] of now) {
      const old = was.get(id);
      const from = recovered && (place === "q3" || place === "delta") ? "recovery" : (old?.place ?? "publish");
      for (const handover of route(from, place, taken) ?? []) add(handover, id);
      const held = place === "unacked" || place === "returned";
      if (held && old?.message.inRam && !message.inRam && moved.has("held → disk")) add("held → disk", id);
    }
    const departure = departureBy(op, recovered);
    for (const [id, { place }] of was) {
      if (now.has(id)) continue;
      if (departure === "acked") for (const handover of route(place, "unacked", taken) ?? []) add(handover, id);
      add(departure, id);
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

function departureBy(op: Frame["op"], recovered: boolean): Departure {
  if (!recovered && (op === "ack" || op === "drain")) return "acked";
  return !recovered && op === "purge" ? "purged" : "not recovered";
}

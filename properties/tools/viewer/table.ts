import { engineCount } from "./browser/format.js";
import { LETTERS } from "./browser/wording.js";
import { PLACES } from "./moves.js";
import type { Frame, LaneView, MessageView, Place } from "./recording.js";

const LISTED_MESSAGES = 3;
const STEP_WIDTH = 44;

/** A row a step: the lanes after it, oldest first, and its disk operations. */
export function stepTable(frames: readonly Frame[]): string {
  const hasEngine = frames.some(({ engine }) => engine);
  const heading = ["#", "step", ...(hasEngine ? [...PLACES, "reads", "writes", "syncs"] : []), "result"];
  const rows = [heading, ...frames.map(cellsOf)];
  const widths = heading.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const line = (row: readonly string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  return rows.map((row) => line(row).trimEnd()).join("\n");
}

function cellsOf(frame: Frame): string[] {
  const { number, text, engine, note } = frame;
  const step = text.length > STEP_WIDTH ? `${text.slice(0, STEP_WIDTH - 1)}…` : text;
  if (!engine) return [String(number), step, note];
  const { reads, writes, syncs } = engine.io;
  const lanes = PLACES.map((place) => laneCell(frame, place));
  return [String(number), step, ...lanes, ...[reads, writes, syncs].map(String), note];
}

/** The model's messages, or where it does not follow the lanes, the engine's count. */
function laneCell(frame: Frame, place: Place): string {
  if (frame.model) return messagesOf(frame.model.lanes[place]);
  const count = engineCount(frame, place);
  return count === 0 ? "." : `(${count ?? "?"})`;
}

function messagesOf({ count, oldest, newest }: LaneView): string {
  const names = [...oldest, ...newest].map(({ state, id }: MessageView) => `${LETTERS[state]}${id}`);
  if (count > LISTED_MESSAGES) return `${names[0]}..${names.at(-1)} (${count})`;
  return names.join(" ") || ".";
}

import { engineCount } from "./browser/format.js";
import { LETTERS } from "./browser/wording.js";
import { PLACES } from "./moves.js";
import type { Ends, Frame, MessageView, Place } from "./recording.js";

const LISTED_MESSAGES = 3;
const STEP_WIDTH = 44;
const PARKED = ["delayed", "dead"];

/** A row a step: the lanes after it, oldest first, and its disk operations. Its incidents go below it. */
export function stepTable(frames: readonly Frame[]): string {
  const hasEngine = frames.some(({ engine }) => engine);
  const parked = PARKED.filter((name) => frames.some(({ owed }) => owed?.groups.some((group) => group.name === name)));
  const heading = ["#", "step", ...(hasEngine ? [...PLACES, ...parked, "reads", "writes", "syncs"] : []), "result"];
  const rows = [heading, ...frames.map((frame) => cellsOf(frame, parked))];
  const widths = heading.map((_, column) => rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), 0));
  const line = (row: readonly string[]): string => row.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join("  ");
  const below = (frame: Frame | undefined): string[] =>
    frame?.incidents.map(({ text }) => line(["", `| ${text}`])) ?? [];
  const lines = rows.flatMap((row, at) => [line(row), ...below(frames[at - 1])]);
  return lines.map((text) => printable(text).trimEnd()).join("\n");
}

/** A terminal would obey the control characters in a stranger's trace, or in a target's file names. */
export function printable(text: string): string {
  return text.replace(/\p{Cc}+/gu, " ");
}

function cellsOf(frame: Frame, parked: readonly string[]): string[] {
  const { number, text, engine, op, note, purpose = "" } = frame;
  const step = text.length > STEP_WIDTH ? `${text.slice(0, STEP_WIDTH - 1)}…` : text;
  if (!engine) return [String(number), step, note || purpose];
  const { reads, writes, syncs } = engine.io;
  const lanes = PLACES.map((place) => laneCell(frame, place));
  for (const name of parked) {
    const group = frame.owed?.groups.find((one) => one.name === name);
    lanes.push(group ? messagesOf(group) : ".");
  }
  const result = note || (op === "crash" || op === "fault" ? purpose : "");
  return [String(number), step, ...lanes, ...[reads, writes, syncs].map(String), result];
}

/** The messages, or where they are not known, the engine's count. */
function laneCell(frame: Frame, place: Place): string {
  const lanes = frame.model?.lanes ?? frame.inferred;
  if (lanes) return messagesOf(lanes[place]);
  const count = engineCount(frame, place);
  return count === 0 ? "." : `(${count ?? "?"})`;
}

function messagesOf({ count, oldest, newest }: Ends<Pick<MessageView, "id" | "state">>): string {
  const names = [...oldest, ...newest].map(({ state, id }) => `${state ? LETTERS[state] : ""}${id ?? "?"}`);
  if (count > LISTED_MESSAGES) return `${names[0]}..${names.at(-1)} (${count})`;
  return names.join(" ") || ".";
}

import type { Frame, Name, Place } from "../recording.js";

const LISTED_RUNS = 6;
const QUOTED_LENGTH = 40;
const UNITS = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];

export function number(value: number): string {
  return value.toLocaleString("en");
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function bytes(value: number): string {
  const power = value < 1024 ? 0 : Math.floor(Math.log2(value) / 10);
  return `${Number((value / 1024 ** power).toFixed(1))} ${UNITS[power]}`;
}

export function quoted(text: string): string {
  return `“${text.length > QUOTED_LENGTH ? `${text.slice(0, QUOTED_LENGTH - 1)}…` : text}”`;
}

/** At most four characters, for a cell. */
export function compact(value: number): string {
  return value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 0 });
}

/** Such as "0 to 5, 9". A message with no name shows as "?". */
export function listed(names: readonly Name[]): string {
  const runs: [Name, Name][] = [];
  for (const name of names) {
    const run = runs.at(-1);
    if (run && name !== null && run[1] === name - 1) run[1] = name;
    else runs.push([name, name]);
  }
  const shown = runs.slice(0, LISTED_RUNS).map(([first, last]) => {
    if (first === null || first === last) return String(first ?? "?");
    return `${first}${last === first + 1 ? ", " : " to "}${last}`;
  });
  return runs.length > LISTED_RUNS ? `${shown.join(", ")}, … (${number(names.length)} in all)` : shown.join(", ");
}

/** How many messages the engine says are in a place. */
export function engineCount({ engine }: Frame, place: Place): number | undefined {
  return place === "unacked" ? engine?.stats?.unacked : engine?.stats?.lanes[place];
}

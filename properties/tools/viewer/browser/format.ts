import type { Frame, Place } from "../recording.js";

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

/** At most four characters, for a cell. */
export function compact(value: number): string {
  return value.toLocaleString("en", { notation: "compact", maximumFractionDigits: 0 });
}

/** Ids jump far ahead after a reopen, and neighbours differ in their last digits. */
export function lastDigits(value: number): string {
  return value < 1000 ? String(value) : `…${String(value).slice(-2)}`;
}

/** How many messages the engine says are in a place. */
export function engineCount({ engine }: Frame, place: Place): number | undefined {
  return place === "unacked" ? engine?.stats?.unacked : engine?.stats?.lanes[place];
}

import type { Bounds } from "./actions.js";
import type { Tally } from "./search.js";

function counted(count: number, one: string, many = `${one}s`): string {
  return `${count === Infinity ? "any number of" : count.toLocaleString("en")} ${count === 1 ? one : many}`;
}

export function describeBounds({ messages, pageEntries, crashes, emptyBodies }: Bounds): string {
  const pages = `pages of ${counted(pageEntries, "entry", "entries")}`;
  const bodies = emptyBodies ? ", empty bodies too" : "";
  return `${counted(messages, "message")} at a time, ${pages}, ${counted(crashes, "crash", "crashes")}${bodies}`;
}

export function describeTally({ states, transitions, depth }: Tally): string {
  return `${counted(states, "state")}, ${counted(transitions, "transition")}, depth ${depth}`;
}

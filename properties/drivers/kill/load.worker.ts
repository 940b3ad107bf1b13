import { openSync, writeSync } from "node:fs";
import { type Load, runLoad } from "./load.js";

export interface Assignment extends Load {
  readonly journal: string;
  /** The parent is told once the journal has this many lines. Counting work, not time, suits machines of any speed. */
  readonly linesToLive: number;
}

const assignment: Assignment = JSON.parse(process.argv[2] as string);
const journal = openSync(assignment.journal, "w");
let lines = 0;

await runLoad(assignment, (entry) => {
  writeSync(journal, `${JSON.stringify(entry)}\n`);
  if (++lines === assignment.linesToLive) process.send?.("ripe");
});

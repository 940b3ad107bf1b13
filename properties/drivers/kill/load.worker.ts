import { openSync, writeSync } from "node:fs";
import { type Load, runLoad } from "./load.js";
import { lineOf } from "./notes.js";

export interface Assignment extends Load {
  readonly notes: string;
  /**
   * The parent is told to kill this process once the notes have this many lines. Unlike a time, a count suits any
   * machine.
   */
  readonly linesToLive: number;
}

const assignment: Assignment = JSON.parse(process.argv[2] as string);
const notes = openSync(assignment.notes, "w");
let lines = 0;

await runLoad(assignment, (note) => {
  writeSync(notes, lineOf(note));
  if (++lines === assignment.linesToLive) process.send?.("ripe");
});

import { DataFile } from "../storage/data-file.js";
import type { Directory } from "../storage/directory.js";
import { IdRanges } from "../storage/id-ranges.js";
import { applyChange, emptyState, type JournalState, PREAMBLE } from "../storage/journal-format.js";
import type { FileName } from "../storage/names.js";
import { walkPastDamage } from "./walk.js";

/** What the intact frames of a damaged journal say. Every id that they call dead is dead, but more may be. */
export async function salvageJournal(directory: Directory, name: FileName, sizeBytes: number): Promise<JournalState> {
  const state = emptyState();
  const dead: number[] = [];
  await walkPastDamage(new DataFile(directory, name, sizeBytes), {
    from: PREAMBLE.length,
    to: sizeBytes,
    visit: (_, frame) => frame !== undefined && applyChange(state, dead, frame),
  });
  return { ...state, dead: new IdRanges(dead) };
}

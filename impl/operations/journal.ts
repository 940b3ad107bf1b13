import { codeOf } from "../errors.js";
import { journalsAmong, readState } from "../files/claim.js";
import { DataFile } from "../files/data-file.js";
import type { Directory } from "../files/directory.js";
import { IdRanges } from "../format/id-ranges.js";
import { applyChange, emptyState, type JournalState, PREAMBLE } from "../format/journal.js";
import { type FileName, parseNames } from "../format/names.js";
import { queueNames } from "./listing.js";
import { walkPastDamage } from "./walk.js";

// An owner, even one that has only just come, may append to the journal or replace it while it is being read.
const MOST_TRIES = 20;

export interface JournalReading {
  readonly name: FileName | undefined;
  readonly state: JournalState;
  /** If there is one, `state` is what could be salvaged. */
  readonly problem?: string;
}

export async function readOrSalvageJournal(directory: Directory, inUse: boolean): Promise<JournalReading> {
  for (let tries = 1; ; tries++) {
    const isLast = tries === MOST_TRIES;
    try {
      return await readOnce(directory, isLast || !inUse);
    } catch (error) {
      if (isLast || (codeOf(error) !== "CORRUPT" && codeOf(error) !== "ENOENT")) throw error;
    }
  }
}

async function readOnce(directory: Directory, salvages: boolean): Promise<JournalReading> {
  const { disk, path } = directory;
  const present = parseNames(await queueNames(disk, path));
  const name = journalsAmong(present).at(-1);
  try {
    return { name, state: await readState(disk, path, present) };
  } catch (error) {
    if (!salvages || codeOf(error) !== "CORRUPT") throw error;
  }
  if (name === undefined) return { name, state: emptyState(), problem: "is missing" };
  return { name, state: await salvage(new DataFile(directory, name, 0)), problem: "is damaged" };
}

/** What the intact frames of a damaged journal say. Every id that they call dead is dead, but more may be. */
async function salvage(file: DataFile): Promise<JournalState> {
  const state = emptyState();
  const dead: number[] = [];
  file.found(await file.use((handle) => handle.size()));
  await walkPastDamage(file, {
    from: PREAMBLE.length,
    to: file.bytes,
    visit(_, frame): void {
      try {
        if (frame !== undefined) applyChange(state, dead, frame);
      } catch (error) {
        if (codeOf(error) !== "CORRUPT") throw error;
      }
    },
  });
  return { ...state, dead: new IdRanges(dead) };
}

import type { Directory } from "../../files/directory.js";
import type { Change, Counters } from "../../format/change.js";
import { encodeFrame, FORMAT_VERSION, type JournalState, PREAMBLE } from "../../format/journal.js";
import type { FileName } from "../../format/names.js";
import { JournalFile } from "../journal/journal-file.js";

/** A whole state. A counter that is left out is read back as 0. */
export type NewState = Partial<Counters> & Pick<JournalState, "files" | "marks" | "gone">;

export interface NewJournal {
  readonly segmentBytes: number;
  readonly isWide: boolean;
  /** Written first, as in an open, so that `state` takes effect only if both journal files can hold it. */
  readonly oldState?: NewState;
  /** A state to pass through, and work that may start only once that state is durable. */
  readonly interim?: { readonly state: NewState; work(): Promise<void> } | undefined;
  readonly state: NewState;
}

/** Durably replaces the journal. The names of the files that it lists must be durable already. */
export async function replaceJournal(
  directory: Directory,
  journals: readonly FileName[],
  wanted: NewJournal,
): Promise<void> {
  const journal = new JournalFile(directory, wanted.segmentBytes, journals);
  journal.isWide = wanted.isWide;
  if (wanted.oldState !== undefined) {
    await journal.checkpoint(asCheckpoint(wanted.oldState));
    journal.keepRoomForNextOpen();
  }
  if (wanted.interim !== undefined) {
    await journal.checkpoint(asCheckpoint(wanted.interim.state));
    await wanted.interim.work();
  }
  await journal.checkpoint(asCheckpoint(wanted.state));
}

/** The length of a journal that holds only `state`. */
export function checkpointBytes(state: NewState): number {
  return PREAMBLE.length + encodeFrame(asCheckpoint(state), 0, PREAMBLE.length).length;
}

/** A `lastLog` that no file has. No listed file will grow, and the next publish starts a new log after them all. */
export function unusedLogNumber(directory: Directory): number {
  return directory.newName("log").number;
}

function asCheckpoint({ files, marks, gone, ...counters }: NewState): Change {
  const live = [...marks.values()].filter(({ id }) => !gone.has(id));
  return { ...counters, format: FORMAT_VERSION, put: [...files.values()], marks: live, gone };
}

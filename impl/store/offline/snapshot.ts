import { codeOf, corrupt } from "../../errors.js";
import { type Contents, readContents, requireNoIntruder } from "../../files/contents.js";
import type { Directory } from "../../files/directory.js";
import type { Disk } from "../../files/disk.js";
import { type FileRecord, listsMessages } from "../../format/change.js";
import type { JournalState } from "../../format/journal.js";
import { formatName } from "../../format/names.js";
import { hasLiveIds, requireJournalEnd } from "../recovery/recover.js";
import { readOnlyDirectory } from "./read-only.js";

// A running queue's writes can look like damage, so only a failure that repeats this often is reported.
const MOST_ALIKE_FAILURES = 20;

/** The files that may hold a live message, in id order. */
export function liveRecords(state: JournalState): FileRecord[] {
  const records = [...state.files.values()].filter((record) => listsMessages(record) && hasLiveIds(record, state));
  return records.sort((a, b) => a[1] - b[1]);
}

/** Throws `CORRUPT` if the journal cannot be trusted to say what is in the queue. */
export async function requireSoundJournal(directory: Directory, contents: Contents): Promise<void> {
  const { journalDamage: damage, files, state } = contents;
  if (damage !== undefined) throw corrupt(`In ${directory.path}, ${damage.file} ${damage.problem}`);
  requireNoIntruder(contents, directory.path);
  await requireJournalEnd(directory, files, state.lastLog);
}

/** What the journal said at some moment of this call. Takes no lock. */
export async function readSnapshot(disk: Disk, path: string): Promise<JournalState> {
  const directory = readOnlyDirectory(disk, path);
  for (let alike = 0, last = ""; ; ) {
    let journal = "";
    try {
      const contents = await readContents(disk, path);
      const name = contents.journals.at(-1);
      if (name !== undefined) journal = formatName(name);
      await requireSoundJournal(directory, contents);
      // A replaced journal is cut short or overwritten, and what is left of it may look like an older state.
      if (name === undefined || (await disk.list(path)).includes(journal)) return contents.state;
    } catch (error) {
      if (codeOf(error) !== "CORRUPT" && codeOf(error) !== "ENOENT") throw error;
      const failure = `${journal} ${error}`;
      alike = failure === last ? alike + 1 : 1;
      last = failure;
      if (alike === MOST_ALIKE_FAILURES) throw error;
    }
  }
}

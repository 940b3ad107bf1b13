/**
 * Changes a queue that is not in use by writing it a new journal, so that a crash leaves all of the change or none.
 * The queue is not opened: that would take RAM for each delayed message, apply default options in place of its
 * owner's, and hide from the next open that the last process crashed.
 */
import { asQueueError, corrupt, ignore, QueueError } from "../../errors.js";
import { type Claim, claim, syncNames } from "../../files/claim.js";
import type { Directory } from "../../files/directory.js";
import type { Disk } from "../../files/disk.js";
import type { Change } from "../../format/change.js";
import { FORMAT_VERSION, type JournalState } from "../../format/journal.js";
import { formatName, holdsMessages } from "../../format/names.js";
import { DEFAULTS } from "../../queue/settings.js";
import { BlockFile } from "../../store/blocks/block-file.js";
import { JournalFile } from "../../store/journal/journal-file.js";
import { SMALL_QUEUE_BYTES } from "../../store/layout.js";
import { findTail, type Tail } from "../../store/recovery/tail.js";
import { queueNames } from "../listing.js";
import { liveRecords, requireSoundJournal } from "./snapshot.js";

export interface LockedQueue {
  readonly directory: Directory;
  readonly state: JournalState;
  /** Those that may hold a live message, in id order. */
  readonly files: readonly BlockFile[];
  /** The log that may be longer than the journal says. Its `bytes` and `endId` are the true ones. */
  readonly newest: { readonly file: BlockFile; readonly tail: Tail } | undefined;
  /** Durably replaces parts of the state. */
  commit(changed: Partial<JournalState>): Promise<void>;
}

/** Throws `LOCKED` if the queue is in use, and `NOT_A_QUEUE` if there is none. */
export async function amend<T>(disk: Disk, path: string, edit: (queue: LockedQueue) => Promise<T>): Promise<T> {
  try {
    await queueNames(disk, path);
    const claimed = await claim(disk, path);
    try {
      return await edit(await load(claimed));
    } finally {
      await claimed.directory.close();
      await claimed.ownership.release().catch(ignore);
    }
  } catch (error) {
    throw asQueueError(error);
  }
}

async function load({ directory, contents }: Claim): Promise<LockedQueue> {
  const { state, journals, names } = contents;
  await requireSoundJournal(directory, contents);
  if (journals.length === 0) throw new QueueError("NOT_A_QUEUE", `There is no queue in ${directory.path}.`);
  const present = new Set(names);
  const files = liveRecords(state).map((record) => {
    if (!present.has(record[0])) throw corrupt(`${directory.pathOf(record[0])} is missing`);
    return BlockFile.listed(directory, record);
  });
  const file = files.find(({ name }) => name.number === state.lastLog);
  const newest = file && { file, tail: await findTail(file, state.files.values()) };

  // An interrupted import left these. Beside a newer journal that says "closed", an open would refuse them as foreign.
  const leftovers = contents.files.filter((name) => holdsMessages(name) && !state.files.has(formatName(name)));
  for (const name of state.closed ? leftovers : []) await directory.remove(name);

  const commit = async (changed: Partial<JournalState>): Promise<void> => {
    const journal = new JournalFile(directory, DEFAULTS.segmentBytes, journals);
    journal.isWide = directory.diskBytes > SMALL_QUEUE_BYTES;
    await syncNames(directory, false);
    // As in an open, write the old state first, so the new one takes effect only if both journal files can hold it.
    await journal.checkpoint(asCheckpoint({ ...state, closed: 0 }));
    journal.keepRoomForNextOpen();
    await journal.checkpoint(asCheckpoint({ ...state, ...changed }));
  };
  return { directory, state, files, newest, commit };
}

function asCheckpoint({ files, marks, gone, ...counters }: JournalState): Change {
  const live = [...marks.values()].filter(({ id }) => !gone.has(id));
  return { ...counters, format: FORMAT_VERSION, put: [...files.values()], marks: live, gone };
}

import { corrupt, ignore } from "../../errors.js";
import type { ChunkPool } from "../../files/chunks.js";
import { syncNames } from "../../files/claim.js";
import type { Contents } from "../../files/contents.js";
import type { Directory } from "../../files/directory.js";
import { withFile } from "../../files/transfer.js";
import { type FileRecord, listsMessages } from "../../format/change.js";
import type { JournalState } from "../../format/journal.js";
import { type FileName, formatName, isScratch, parseName } from "../../format/names.js";
import { recordBytes } from "../../format/records.js";
import type { Recovery } from "../../types.js";
import { BlockFile } from "../blocks/block-file.js";
import { JournalFile } from "../journal/journal-file.js";
import { type Layout, SMALL_QUEUE_BYTES } from "../layout.js";
import { eachLiveRecord } from "../reclaiming/pack.js";
import type { Recovered } from "../recovered.js";
import { Store } from "../store.js";
import { assemble } from "./assemble.js";
import { Parking } from "./park.js";
import { rebuildDelta, usableIndexes } from "./rebuild-delta.js";
import { findTail, secureTail, type Tail } from "./tail.js";

/** Gives the store that a claimed directory holds, made durable, with its ready messages in delta and the first page read. */
export async function recover(
  directory: Directory,
  contents: Contents,
  layout: Layout,
  pool: ChunkPool,
): Promise<{ store: Store; recovery: Recovery }> {
  const { state, journals, journalDamage, mended } = contents;
  if (journalDamage !== undefined) {
    const what = journals.length === 0 ? `The journal in ${directory.path}` : directory.pathOf(journalDamage.file);
    throw corrupt(`${what} ${journalDamage.problem}, which hides what was acked`);
  }
  await syncNames(directory, journals.length === 0);
  const journalFile = new JournalFile(directory, layout.segmentBytes, journals);
  const recovered = assemble(directory, journalFile, state, layout, pool);
  const store = new Store(recovered);
  try {
    const parking = new Parking(recovered.liveness, recovered.marks);
    const tail = await load(store, recovered, journalFile, contents, layout, parking);
    await store.reclaim("flush");
    journalFile.keepRoomForNextOpen();
    const wasClosed = state.closed === 1 || journals.length === 0;
    return { store, recovery: { wasClosed, mended: [...mended, ...(tail?.torn ?? [])], cutOff: tail?.cutOff ?? [] } };
  } catch (error) {
    await store.release();
    throw error;
  }
}

async function load(
  store: Store,
  recovered: Recovered,
  journalFile: JournalFile,
  { state, files: present }: Contents,
  { pageEntries }: Layout,
  parking: Parking,
): Promise<Tail | undefined> {
  const { directory, journal, segments, log, delta, ids, liveness, reclaimer } = recovered;
  const records = [...state.files.values()].sort((a, b) => a[1] - b[1]);
  const presentNames = new Set(present.map(formatName));
  for (const record of records.filter(listsMessages)) {
    // A file with no live message need not be intact, or even exist.
    if (!hasLiveIds(record, state)) journal.drop(parseName(record[0]) as FileName);
    else if (presentNames.has(record[0])) segments.add(BlockFile.listed(directory, record));
    else throw corrupt(`${directory.pathOf(record[0])} is missing`);
  }
  await requireJournalEnd(directory, present, state.lastLog);

  // Only the last log to be listed may be longer than the journal says, so no older one is ever appended to.
  const newest = segments.files.find(({ name }) => name.number === state.lastLog);
  const tail = newest && (await findTail(newest, records));
  // Before the first checkpoint, which would keep the marks of messages that were lost with the last process.
  recovered.marks.dropFrom(segments.files.at(-1)?.endId ?? 0);
  for (const name of present.filter(isScratch)) await directory.remove(name);
  if (newest !== undefined && tail !== undefined) {
    // Commit first, since the torn part that is about to be cut off may hold the only record of some acks.
    if (tail.torn.length > 0) await journal.commit();
    await secureTail(newest, tail);
    journal.put(newest.record());
  }
  const indexRecords = records.filter((record) => !listsMessages(record));
  const indexes = usableIndexes(recovered, state, parking.endId, pageEntries, indexRecords, presentNames);
  for (const file of segments.files) if (file.sizeBytes > file.bytes) reclaimer.noteShortened(file);
  journalFile.isWide = segments.bytes > SMALL_QUEUE_BYTES;
  await measureBacklog(recovered);
  // Before the lanes are filled, so that no run has to move.
  await store.compactBacklog(Number.POSITIVE_INFINITY, ignore);
  if (newest?.discarded === false && journal.isOpenEnded(newest.name)) log.resume(newest);
  await rebuildDelta(recovered, pageEntries, indexes, parking);

  await ids.reserve(0, () => journal.commit());
  // Unlisted files are deleted only now, when the journal that dropped them is certainly durable.
  for (const name of present) if (!isScratch(name) && !directory.files.has(name.number)) await directory.remove(name);
  if (delta.messages > 0) await delta.readPage();
  liveness.advanceTo(delta.page.head()?.id ?? ids.next);
  recovered.marks.dropNeedless();
  return tail;
}

export function hasLiveIds([name, firstId, endId]: FileRecord, { gone, lastLog, nextId }: JournalState): boolean {
  // The newest log may hold ids past those in its record.
  return gone.countOutside(firstId, parseName(name)?.number === lastLog ? nextId : endId) > 0;
}

/** A log is listed before it is written to, so a later one with content proves that the journal lost its end. */
export async function requireJournalEnd(
  directory: Directory,
  present: readonly FileName[],
  lastLog: number,
): Promise<void> {
  for (const name of present.filter(({ kind, number }) => kind === "log" && number > lastLog)) {
    if ((await withFile(directory.open(name, { mode: "read" }), (file) => file.size())) > 0) {
      throw corrupt(`The journal does not list ${directory.pathOf(name)}, so it has lost its end`);
    }
  }
}

/** Counts the live bytes of the files that acks may have left sparse. A damaged file counts as full. */
async function measureBacklog({ segments, liveness }: Recovered): Promise<void> {
  const gone = liveness.goneAtOpen;
  const isLive = (id: number): boolean => !gone.has(id);
  for (const file of segments.below(gone.endId)) {
    const live = gone.countOutside(file.firstId, file.endId);
    if (live === 0) continue;
    if (live === file.endId - file.firstId) file.measuredBytes = file.bytes;
    else {
      let bytes = 0;
      const whole = await eachLiveRecord(file, 0, isLive, (_, body) => {
        bytes += recordBytes(body.length);
      });
      if (!whole) file.measuredBytes = file.bytes;
      else if (bytes > 0) file.measuredBytes = bytes;
    }
  }
}

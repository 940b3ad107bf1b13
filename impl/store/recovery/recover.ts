import { corrupt, ignore } from "../../errors.js";
import type { Parts } from "../../queue/engine.js";
import { recordBytes } from "../../format/records.js";
import { BlockFile } from "../blocks/block-file.js";
import { eachLiveRecord } from "../reclaiming/pack.js";
import type { Directory } from "../../files/directory.js";
import type { FileRecord, JournalState } from "../../format/journal.js";
import { type FileName, formatName, holdsMessages, isScratch, parseName } from "../../format/names.js";
import { withFile } from "../../files/transfer.js";
import { TOLERANCE } from "../../queue/upkeep.js";
import { rebuildDelta, usableIndexes } from "./rebuild-delta.js";
import { findTail, secureTail } from "./tail.js";

/** Brings empty parts to the state that the directory holds, and makes that state durable. */
export async function recover(parts: Parts, state: JournalState, present: readonly FileName[]): Promise<void> {
  const { directory, journal, log, lanes, ledger, upkeep } = parts;
  unlistDead(parts, state);
  const records = [...state.files.values()].sort((a, b) => a[1] - b[1]);
  const presentNames = new Set(present.map(formatName));
  await checkNothingIsHidden(directory, state, present, presentNames);
  for (const record of records.filter(isSegment)) log.segments.push(BlockFile.listed(directory, record));

  // Only the last log to be listed may be longer than the journal says, so no older one is ever appended to.
  const newest = log.segments.find(({ name }) => name.number === state.lastLog);
  if (newest !== undefined) {
    await secureTail(newest, await findTail(newest));
    journal.put(newest.record());
  }
  for (const name of present.filter(isScratch)) await directory.remove(name);
  const indexes = usableIndexes(
    parts,
    state,
    records.filter((record) => !isSegment(record)),
    presentNames,
  );
  await reclaimDead(parts);
  if (newest?.discarded === false) log.resume(newest);
  log.confirmedBelow = ledger.nextId;
  await rebuildDelta(parts, indexes);

  await upkeep.reserveIds(0);
  // Only now is it certain that the journal which unlisted them is on disk.
  for (const name of present) {
    if (name.kind !== "journal" && !isScratch(name) && !directory.files.has(name.number)) await directory.remove(name);
  }
  if (lanes.delta.messages > 0) {
    await lanes.delta.readPage();
    lanes.refill();
  }
  ledger.headId = () => lanes.head()?.id ?? ledger.nextId;
  upkeep.start();
  await upkeep.flush();
  journal.file.keepRoomForNextOpen();
}

export function isSegment([name]: FileRecord): boolean {
  return holdsMessages(parseName(name) as FileName);
}

/** A file with nothing alive hides nothing, so it need not be intact, or there at all. */
function unlistDead({ journal }: Parts, { files, dead, lastLog, nextId }: JournalState): void {
  for (const [text, firstId, endId] of [...files.values()].filter(isSegment)) {
    const name = parseName(text) as FileName;
    // The newest log may hold more than the journal has heard of.
    if (dead.countOutside(firstId, name.number === lastLog ? nextId : endId) === 0) journal.drop(name);
  }
}

async function checkNothingIsHidden(
  directory: Directory,
  state: JournalState,
  present: readonly FileName[],
  presentNames: ReadonlySet<string>,
): Promise<void> {
  for (const record of state.files.values()) {
    if (isSegment(record) && !presentNames.has(record[0])) throw corrupt(`${directory.pathOf(record[0])} is missing`);
  }
  // A log is listed before it is written to, so one with content proves that the journal lost its end.
  for (const name of present.filter(({ kind, number }) => kind === "log" && number > state.lastLog)) {
    const path = directory.pathOf(name);
    if ((await withFile(directory.disk, path, { mode: "read" }, (file) => file.size())) > 0) {
      throw corrupt(`The journal does not list ${path}, so it has lost its end`);
    }
  }
}

/** Once the queue is open, files that hold ready messages cannot move. So those that acks left sparse do now. */
async function reclaimDead({ log, ledger, reclaimer, settings }: Parts): Promise<void> {
  const dead = ledger.recovered;
  const isLive = (id: number): boolean => !dead.has(id);
  for (const file of log.segments.filter(({ endId }) => endId <= dead.endId)) {
    const undead = dead.countOutside(file.firstId, file.endId);
    if (undead === file.endId - file.firstId) file.heldBytes = file.bytes;
    else if (undead > 0) {
      const whole = await eachLiveRecord(file, isLive, (_, body) => {
        file.heldBytes += recordBytes(body.length);
      });
      if (!whole) file.heldBytes = file.bytes;
    }
  }
  await reclaimer.reclaim(
    {
      files: log.segments,
      fileBytes: settings.segmentBytes,
      tolerance: TOLERANCE.flush,
      endsSparse: false,
      isIdle: () => true,
    },
    { passedId: dead.endId, isLive, moved: ignore },
  );
  for (const file of log.segments) file.heldBytes = 0;
}

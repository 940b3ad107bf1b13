/**
 * A repair only adds files until its one commit: a new journal, which lists the sound files and fresh copies of
 * the messages in the others. A crash before that leaves the damaged queue as it was, to be repaired again, and a
 * failure also deletes what was added. After the commit, the replaced files are leftovers like those of a compaction,
 * and their copies are already set aside.
 */
import { join } from "node:path";
import { asQueueError, ignore, QueueError } from "../errors.js";
import { claim } from "../files/claim.js";
import type { Directory } from "../files/directory.js";
import type { Disk } from "../files/disk.js";
import { realDisk } from "../files/real-disk.js";
import type { Counters, FileRecord } from "../format/change.js";
import { formatName, LOCK_NAME } from "../format/names.js";
import { checkCallback, toPath } from "../queue/arguments.js";
import { Clock } from "../queue/clock.js";
import { DEFAULTS } from "../queue/settings.js";
import { type Part, Salvage } from "../store/offline/index.js";
import type { Finding, LostIds } from "../types.js";
import { queueNames, SET_ASIDE_NAME } from "./listing.js";
import { planParts, standingParts } from "./plan.js";
import { SetAside } from "./set-aside.js";
import { type Survey, survey } from "./survey.js";

// Damage that looks like a torn write can hide the journal's latest `nextId`, so skip ids that may have been used.
const SKIPPED_IDS = 2 ** 32;
const IDS_PER_MS = 1000;

export interface Repair {
  readonly directory: string;
  /** What was wrong. If nothing was, nothing was changed. */
  readonly damage: readonly Finding[];
  /** The messages that the queue now holds. */
  readonly messages: number;
  readonly lost: readonly LostIds[];
  /** If true, acked messages may return, and `lost` omits missing files and a missing end of the newest log. */
  readonly journalWasDamaged: boolean;
  /** The paths of the damaged files' copies, and of this report as JSON. */
  readonly setAside: readonly string[];
}

/** Makes a damaged queue open again, with every intact message. Throws `LOCKED` if the queue is in use. */
export async function repairQueue(directory: string, disk: Disk = realDisk): Promise<Repair> {
  const path = toPath(directory);
  checkCallback("disk.open", disk?.open);
  try {
    // Locking would add a file to a healthy queue.
    if (!(await queueNames(disk, path)).includes(LOCK_NAME)) {
      const unlocked = await survey(disk, path);
      if (unlocked.damage.length === 0) return reportOf(path, unlocked, planParts(unlocked), []);
    }
    const claimed = await claim(disk, path);
    return await repairLocked(claimed.directory).finally(() => claimed.ownership.release().catch(ignore));
  } catch (error) {
    throw asQueueError(error);
  }
}

async function repairLocked(directory: Directory): Promise<Repair> {
  const { disk, path } = directory;
  const surveyed = await survey(disk, path);
  const { state, contents, damage } = surveyed;
  const parts = planParts(surveyed);
  if (damage.length === 0) return reportOf(path, surveyed, parts, []);

  const standing = standingParts(parts, surveyed);
  const damaged = filesToSetAside(surveyed);
  const name = `repair-${contents.lastNumber}.json`;
  const report = reportOf(path, surveyed, parts, [...damaged, name]);
  const salvage = new Salvage(directory, contents, DEFAULTS);
  const setAside = new SetAside(directory);
  try {
    const files = new Map<string, FileRecord>();
    for (const part of parts) {
      const record = standing.has(part) ? recordOf(part) : await salvage.copy(part, state.gone);
      files.set(record[0], record);
    }
    await setAside.add(damaged, { name, text: `${JSON.stringify(report, null, 2)}\n` });
    const { takenBelow, marks, gone } = state;
    await salvage.commit({ ...countersAfter(surveyed, new Clock(disk).wallMs()), takenBelow, files, marks, gone });
    return report;
  } catch (error) {
    const cause = asQueueError(error);
    if (await salvage.takeBack()) {
      await setAside.takeBack();
      throw cause;
    }
    // A second run would find a healthy queue, and so would not name the lost ids.
    const outcome = `The queue may have been repaired. If so, ${report.setAside.at(-1)} lists what was lost.`;
    throw new QueueError(cause.code, `${cause.message} ${outcome}`, { cause });
  } finally {
    await directory.close();
  }
}

function filesToSetAside({ damage, segments, journalIsWhole, sizes }: Survey): string[] {
  // Without the journal, what follows a file's last intact block may be more than a torn write.
  const doubtful = journalIsWhole ? [] : segments.filter(({ file, endOffset }) => endOffset < file.bytes);
  const names = new Set([...damage.map(({ file }) => file), ...doubtful.map(({ file }) => formatName(file.name))]);
  return [...names].filter((name) => sizes.has(name));
}

function recordOf({ segment: { file, firstId, intact, endOffset } }: Part): FileRecord {
  return [formatName(file.name), firstId, intact.endId, endOffset];
}

function countersAfter({ state, segments, journalIsWhole }: Survey, nowMs: number): Partial<Counters> {
  const { pageEntries, deliveredBelow, gone } = state;
  const seen = segments.reduce((most, { intact }) => Math.max(most, intact.endId), Math.max(state.nextId, gone.endId));
  if (journalIsWhole) return { nextId: seen + SKIPPED_IDS, deliveredBelow, pageEntries };
  // Acked and transient messages leave no trace of their ids, so the clock stands in for the lost counter.
  const nextId = Math.max(seen + SKIPPED_IDS, nowMs * IDS_PER_MS);
  return { nextId, deliveredBelow: nextId, pageEntries };
}

function reportOf(directory: string, surveyed: Survey, parts: readonly Part[], setAside: readonly string[]): Repair {
  return {
    directory,
    damage: surveyed.damage,
    messages: parts.reduce((total, { messages }) => total + messages, 0),
    lost: surveyed.lost,
    journalWasDamaged: !surveyed.journalIsWhole,
    setAside: setAside.map((name) => join(directory, SET_ASIDE_NAME, name)),
  };
}

/**
 * A repair has one commit: a new journal, which lists the sound files and fresh copies of the messages in the others.
 * Until then it only adds files, and deletes redundant ones. A crash before the commit leaves the damaged queue to be
 * repaired again, and a failure also deletes what was added. After the commit, the replaced files are leftovers like
 * those of a compaction, and their copies are already set aside.
 */
import { join } from "node:path";
import { asQueueError, ignore, QueueError } from "../errors.js";
import { claim } from "../files/claim.js";
import type { Directory } from "../files/directory.js";
import type { Disk } from "../files/disk.js";
import { realDisk } from "../files/real-disk.js";
import { formatName, LOCK_NAME } from "../format/names.js";
import { checkCallback, toPath } from "../queue/arguments.js";
import { Clock } from "../queue/clock.js";
import { DEFAULTS } from "../queue/settings.js";
import {
  type Part,
  planParts,
  queueNames,
  Salvage,
  type Survey,
  survey,
  surveyWithoutLeftovers,
} from "../store/offline/index.js";
import type { Finding, LostIds } from "../types.js";
import { SET_ASIDE_NAME, SetAside } from "./set-aside.js";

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
  const surveyed = await surveyWithoutLeftovers(directory);
  const { contents, damage } = surveyed;
  const parts = planParts(surveyed);
  if (damage.length === 0) return reportOf(path, surveyed, parts, []);

  const damaged = filesToSetAside(surveyed);
  const reportName = `repair-${contents.lastNumber}.json`;
  const report = reportOf(path, surveyed, parts, [...damaged, reportName]);
  const salvage = new Salvage(directory, surveyed, DEFAULTS);
  const setAside = new SetAside(directory);
  try {
    await salvage.gather(parts);
    await setAside.add(damaged, { name: reportName, text: `${JSON.stringify(report, null, 2)}\n` });
    await salvage.commit(new Clock(disk).wallMs());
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

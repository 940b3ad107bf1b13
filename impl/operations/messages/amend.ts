/**
 * Changes a queue that is not in use by writing it a new journal, so that a crash leaves all of the change or none.
 * The queue is not opened: that would take RAM for each delayed message, apply default options in place of its
 * owner's, and hide from the next open that the last process crashed.
 */
import { asQueueError, ignore } from "../../errors.js";
import { claim } from "../../files/claim.js";
import type { Disk } from "../../files/disk.js";
import { DEFAULTS } from "../../queue/settings.js";
import { LockedQueue, queueNames } from "../../store/offline/index.js";

/** Throws `LOCKED` if the queue is in use, and `NOT_A_QUEUE` if there is none. */
export async function amend<T>(disk: Disk, path: string, edit: (queue: LockedQueue) => Promise<T>): Promise<T> {
  try {
    await queueNames(disk, path);
    const claimed = await claim(disk, path);
    try {
      return await edit(await LockedQueue.load(claimed, DEFAULTS));
    } finally {
      await claimed.directory.close();
      await claimed.ownership.release().catch(ignore);
    }
  } catch (error) {
    throw asQueueError(error);
  }
}

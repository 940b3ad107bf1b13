import { dirname } from "node:path";
import { codeOf, ignore, type QueueError } from "../errors.js";
import { LOCK_NAME } from "../format/names.js";
import { type Contents, readContents, requireNoIntruder } from "./contents.js";
import { Directory } from "./directory.js";
import type { Disk } from "./disk.js";
import { Failures } from "./failures.js";
import { Ownership } from "./ownership.js";

// An ancestor that may not be opened or synced is one that this user did not just make.
const NOT_OURS: readonly unknown[] = ["EACCES", "EPERM", "EINVAL", "EROFS"];

export interface Claim {
  readonly directory: Directory;
  readonly contents: Contents;
  readonly ownership: Ownership;
}

/** Locks an existing directory and reads what it holds. One that holds anything but one queue is refused untouched. */
export async function claim(disk: Disk, path: string, onError?: (error: QueueError) => void): Promise<Claim> {
  // Locking would add a file, so there must be no cause to refuse.
  if (!(await disk.list(path)).includes(LOCK_NAME)) await readOneQueue(disk, path);
  const failures = new Failures(onError);
  const ownership = await Ownership.take(disk, path, failures);
  try {
    const contents = await readOneQueue(disk, path);
    const { state, lastNumber } = contents;
    const directory = new Directory({ disk, path, failures, ownership, queue: state.queue, lastNumber });
    return { directory, contents, ownership };
  } catch (error) {
    await ownership.release().catch(ignore);
    throw error;
  }
}

/** Makes the names in the directory durable, and its own. A new queue may have new ancestors too. */
export async function syncNames(directory: Directory, isNew: boolean): Promise<void> {
  const { disk, path } = directory;
  await directory.sync();
  for (let child = path; dirname(child) !== child && (isNew || child === path); child = dirname(child)) {
    await disk.syncDirectory(dirname(child)).catch((error) => {
      if (!NOT_OURS.includes(codeOf(error))) throw error;
    });
  }
}

async function readOneQueue(disk: Disk, path: string): Promise<Contents> {
  const contents = await readContents(disk, path);
  requireNoIntruder(contents, path);
  return contents;
}

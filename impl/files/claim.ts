import { dirname } from "node:path";
import { codeOf, ignore, type QueueError } from "../errors.js";
import { LOCK_NAME } from "../format/names.js";
import { type Contents, readContents, requireNoIntruder } from "./contents.js";
import { Directory } from "./directory.js";
import type { Disk } from "./disk.js";
import { Failures } from "./failures.js";
import { Ownership } from "./ownership.js";

// An ancestor that cannot be opened or synced was not just created by this user, so it needs no sync.
const NOT_OURS: readonly unknown[] = ["EACCES", "EPERM", "EINVAL", "EROFS"];

export interface Claim {
  readonly directory: Directory;
  readonly contents: Contents;
  readonly ownership: Ownership;
}

/** Locks an existing directory and reads its contents. Refuses, without a change, anything but a single queue. */
export async function claim(disk: Disk, path: string, onError?: (error: QueueError) => void): Promise<Claim> {
  // Locking creates a file, so check first: a directory that is refused must be left untouched.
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

/** Syncs the directory and its parent. For a new queue it syncs every ancestor, since they may be new too. */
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

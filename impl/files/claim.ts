import { dirname, join } from "node:path";
import { codeOf, corrupt, QueueError } from "../errors.js";
import type { Disk, DiskLock } from "./disk.js";
import { emptyState, type JournalState, readJournal } from "../format/journal.js";
import {
  type FileName,
  formatName,
  holdsMessages,
  LOCK_NAME,
  parseName,
  parseNames,
  RESERVE_NAME,
} from "../format/names.js";

const HARMLESS_NAMES = [LOCK_NAME, RESERVE_NAME, "lost+found", ".DS_Store"];
// An ancestor that may not be opened or synced is one that this user did not just make.
const NOT_OURS: readonly unknown[] = ["EACCES", "EPERM", "EINVAL", "EROFS"];

/** Locks an existing directory, unless it is someone else's: then it is refused untouched. */
export async function claim(disk: Disk, path: string): Promise<DiskLock> {
  const names = await disk.list(path);
  const files = parseNames(names);
  const foreign = names.find((name) => parseName(name) === undefined && !HARMLESS_NAMES.includes(name));
  if (foreign !== undefined && files.length === 0) {
    const advice = "Give the queue a directory of its own.";
    throw new QueueError("NOT_A_QUEUE", `${path} is not a queue: it holds ${JSON.stringify(foreign)}. ${advice}`);
  }
  // Locking would add a file, so a newer format must be noticed first.
  if (!names.includes(LOCK_NAME)) await readState(disk, path, files).catch(rethrowUnsupported);
  const lock = await disk.lock(join(path, LOCK_NAME));
  if (lock !== undefined) return lock;
  throw new QueueError("LOCKED", `The queue in ${path} is open already, here or in another process. Close it first.`);
}

export function journalsAmong(files: readonly FileName[]): FileName[] {
  return files.filter(({ kind }) => kind === "journal");
}

/** What the newest journal among `files` says. Changes nothing. */
export async function readState(disk: Disk, path: string, files: readonly FileName[]): Promise<JournalState> {
  const journal = journalsAmong(files).at(-1);
  if (journal !== undefined) return readJournal(disk, join(path, formatName(journal)), journal);
  if (files.some(holdsMessages)) throw corrupt(`The journal in ${path} is missing, which hides what was acked`);
  return emptyState();
}

/** Makes the names in the directory durable, and its own. A new queue may have new ancestors too. */
export async function syncNames(disk: Disk, path: string, isNew: boolean): Promise<void> {
  await disk.syncDirectory(path);
  for (let child = path; dirname(child) !== child && (isNew || child === path); child = dirname(child)) {
    await disk.syncDirectory(dirname(child)).catch((error) => {
      if (!NOT_OURS.includes(codeOf(error))) throw error;
    });
  }
}

function rethrowUnsupported(error: unknown): void {
  if (codeOf(error) === "UNSUPPORTED_FORMAT") throw error;
}

/** A queue's files are private to their owner, "the service". Files that root creates there are given to that user. */
import * as fs from "node:fs";
import { lchown, lstat, readdir, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { codeOf, ignore } from "../errors.js";
import { LOCK_NAME, parseName, RESERVE_NAME } from "../format/names.js";
import { onPool } from "./real-pool.js";

const { O_CREAT, O_EXCL, O_NOFOLLOW } = fs.constants;
const PRIVATE_FILE = 0o600;
const ROOT = 0;

/** As `open`, for a file that may have to be created. */
export async function openPrivate(path: string, flags: number): Promise<number> {
  const open = (more: number): Promise<number> => onPool((done) => fs.open(path, flags | more, PRIVATE_FILE, done));
  const owner = flags & O_CREAT ? await serviceOf(dirname(path)) : undefined;
  if (owner === undefined) return open(0);
  try {
    return createFor(owner, path, flags);
  } catch (error) {
    if (codeOf(error) !== "EEXIST") throw error;
    // Never chown an existing file: the service could have put a link to any other file under this name.
    return open(O_NOFOLLOW);
  }
}

/** Synchronous, so that the process cannot exit between the two steps and leave a file that only root can open. */
function createFor({ uid, gid }: fs.Stats, path: string, flags: number): number {
  const fd = fs.openSync(path, flags | O_EXCL, PRIVATE_FILE);
  try {
    fs.fchownSync(fd, uid, gid);
  } catch {
    // Some file systems have one owner for everything, and refuse.
  }
  return fd;
}

/** Gives a newly made directory to the service, if its parent is a queue's directory. */
export async function giveToService(directory: string): Promise<void> {
  const parent = dirname(directory);
  const owner = await serviceOf(parent);
  if (owner === undefined || !fs.existsSync(join(parent, LOCK_NAME))) return;
  await lchown(directory, owner.uid, owner.gid).catch(ignore);
}

/** The user whose queue this is, if this process is root and that user is not. */
async function serviceOf(directory: string): Promise<fs.Stats | undefined> {
  if (process.geteuid?.() !== ROOT) return undefined;
  const lock = await lstat(join(directory, LOCK_NAME)).catch(ignore);
  const owner = lock ?? (await ownerWithoutLock(directory).catch(ignore));
  return owner && owner.uid !== ROOT ? owner : undefined;
}

/** Prefers the owner of a queue file, since a shared directory may belong to root. */
async function ownerWithoutLock(directory: string): Promise<fs.Stats> {
  const name = (await readdir(directory)).find((name) => name === RESERVE_NAME || parseName(name) !== undefined);
  const file = name === undefined ? undefined : await lstat(join(directory, name));
  return file !== undefined && file.uid !== ROOT ? file : stat(directory);
}

import { join } from "node:path";
import { codeOf, QueueError } from "../../errors.js";
import { type Contents, readContents } from "../../files/contents.js";
import type { Disk } from "../../files/disk.js";
import { withFile } from "../../files/transfer.js";
import { LOCK_NAME, parseName, RESERVE_NAME } from "../../format/names.js";

// A process may open the queue at any moment, and append to the journal or replace it while it is being read.
const MOST_TRIES = 20;
const TRIES_WITHOUT_OWNER = 2;

/** Gives the names in a queue's directory. Creates nothing, and throws `NOT_A_QUEUE` for any other path. */
export async function queueNames(disk: Disk, path: string): Promise<string[]> {
  const refuse = (why: string): never => {
    throw new QueueError("NOT_A_QUEUE", `${path} is not a queue: ${why}. Give the directory that openQueue was given.`);
  };
  const names = await disk.list(path).catch((error) => {
    if (codeOf(error) === "ENOENT") refuse("it does not exist");
    if (codeOf(error) === "ENOTDIR") refuse("it is not a directory");
    throw error;
  });
  return names.some((name) => name === LOCK_NAME || hasContent(name)) ? names : refuse("it holds no file of one");
}

/** As `readContents`, without the lock. */
export async function readChangingContents(disk: Disk, path: string, inUse: boolean): Promise<Contents> {
  for (let tries = 1; ; tries++) {
    try {
      const contents = await readContents(disk, path);
      const isSound = (contents.journalDamage ?? contents.intruder) === undefined;
      if (isSound || tries >= (inUse ? MOST_TRIES : TRIES_WITHOUT_OWNER)) return contents;
    } catch (error) {
      if (codeOf(error) !== "ENOENT" || tries >= MOST_TRIES) throw error;
    }
  }
}

/** The size of each file whose name looks like a queue file's, except the lock. */
export async function readSizes(disk: Disk, path: string): Promise<Map<string, number>> {
  const sizes = new Map<string, number>();
  for (const name of (await queueNames(disk, path)).filter(hasContent)) {
    try {
      sizes.set(name, await withFile(disk.open(join(path, name), { mode: "read" }), (file) => file.size()));
    } catch (error) {
      // The owner of a queue in use may have just deleted it.
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
  return sizes;
}

function hasContent(name: string): boolean {
  return name === RESERVE_NAME || parseName(name) !== undefined;
}

import { join } from "node:path";
import { codeOf, QueueError } from "../errors.js";
import type { Disk } from "../files/disk.js";
import { type FileName, LOCK_NAME, parseName, parseNames, RESERVE_NAME } from "../format/names.js";
import { withFile } from "../files/transfer.js";

export const SET_ASIDE_NAME = "set-aside";

export interface Listing {
  /** The numbered files, oldest first. */
  readonly files: readonly FileName[];
  /** The queue's own files but for the lock, by name. */
  readonly sizes: ReadonlyMap<string, number>;
  readonly hasSetAside: boolean;
}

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

export async function listQueue(disk: Disk, path: string): Promise<Listing> {
  const names = await queueNames(disk, path);
  const sizes = new Map<string, number>();
  for (const name of names.filter(hasContent)) {
    try {
      sizes.set(name, await withFile(disk, join(path, name), { mode: "read" }, (file) => file.size()));
    } catch (error) {
      // The owner of a queue in use may have just deleted it.
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }
  return { files: parseNames([...sizes.keys()]), sizes, hasSetAside: names.includes(SET_ASIDE_NAME) };
}

function hasContent(name: string): boolean {
  return name === RESERVE_NAME || parseName(name) !== undefined;
}

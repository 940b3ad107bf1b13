import { randomInt } from "node:crypto";
import * as fs from "node:fs";
import { mkdir, readdir, rename, stat, unlink } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf } from "../errors.js";
import type { Disk, DiskFile, OpenOptions } from "./disk.js";
import { realClock } from "./real-clock.js";
import { deviceOf, versionFrom } from "./real-device.js";
import { RealFile } from "./real-file.js";
import { lockFile } from "./real-lock.js";
import { giveToService, openPrivate } from "./real-owner.js";
import { onPool } from "./real-pool.js";

const { O_RDONLY, O_RDWR, O_CREAT, O_TRUNC, O_DSYNC, O_NOATIME = 0 } = fs.constants;
const FLAGS = { read: O_RDONLY, update: O_RDWR, create: O_RDWR | O_CREAT | O_TRUNC };
const PRIVATE_DIRECTORY = 0o700;
// O_DSYNC saves a separate sync call, but only on Linux does it flush the drive's cache.
const HAS_DSYNC = process.platform === "linux";

/** Not Node's recursive `mkdir`, which reports ENOENT when the file system is full or read-only. */
async function makeDirectory(path: string, hasParent = false): Promise<string | undefined> {
  try {
    await mkdir(path, PRIVATE_DIRECTORY);
  } catch (error) {
    if (codeOf(error) === "EEXIST" && (await stat(path)).isDirectory()) return undefined;
    if (codeOf(error) !== "ENOENT" || hasParent || dirname(path) === path) throw error;
    const topmost = await makeDirectory(dirname(path));
    const made = await makeDirectory(path, true);
    return topmost ?? made;
  }
  await giveToService(path);
  return path;
}

export const realDisk: Disk = {
  async open(path: string, options: OpenOptions): Promise<DiskFile> {
    const flags = FLAGS[options.mode] | (options.writeThrough && HAS_DSYNC ? O_DSYNC : 0);
    // Updating the access time gives the next sync one more block to write. Only the file's owner may use O_NOATIME.
    const fd = await openPrivate(path, flags | (options.writeThrough ? O_NOATIME : 0)).catch((error) =>
      codeOf(error) === "EPERM" ? openPrivate(path, flags) : Promise.reject(error),
    );
    return new RealFile(fd, path, await deviceOf(fd, path), options, HAS_DSYNC);
  },
  rename: (from: string, to: string): Promise<void> => rename(from, to),
  remove: (path: string): Promise<void> => unlink(path),
  list: (directory: string): Promise<string[]> => readdir(directory),
  makeDirectory,

  async syncDirectory(path: string): Promise<void> {
    if (process.platform === "win32") return;
    // Node 23.0 refuses to open a path that ends in a slash.
    const fd = fs.openSync(path.endsWith("/") ? `${path}.` : path, O_RDONLY);
    await onPool((done) => fs.fsync(fd, done)).finally(() => fs.closeSync(fd));
  },

  lock: lockFile,

  identify(path: string, leastBytes = 0): string | undefined {
    try {
      const { dev, ino, size } = fs.statSync(path);
      return size < leastBytes ? undefined : `${dev}:${ino}`;
    } catch {
      return undefined;
    }
  },

  versionOf(directory: string): string | undefined {
    try {
      return versionFrom(fs.statSync(directory));
    } catch {
      return undefined;
    }
  },

  ...realClock,
  random: (): number => randomInt(2 ** 32),
};

// What a crash made of each file, in bytes.
import { type Content, SECTOR_BYTES } from "./content.js";
import type { CachedFile } from "./file.js";
import type { Volume } from "./volume.js";

/** `synced`, `kept` and `lost` add up to the file's length when the crash struck. */
export interface FileFate {
  /** Its path at the crash. Absent if the file had been deleted. */
  readonly path?: string | undefined;
  /** Absent if the file is gone. */
  readonly pathAfter?: string | undefined;
  readonly synced: number;
  /** `kept` and `lost` split the bytes that were not synced. */
  readonly kept: number;
  readonly lost: number;
  readonly bytesAfter: number;
}

/** A volume, and the path and inode of each file to report. */
type Listed = readonly [Volume, readonly (readonly [string, number])[]];

export function fileFates([before, pathsBefore]: Listed, [after, pathsAfter]: Listed): FileFate[] {
  const byInode = (paths: Listed[1]) => new Map(paths.map(([path, inode]) => [inode, path]));
  const [was, now] = [byInode(pathsBefore), byInode(pathsAfter)];
  return [...new Set([...was.keys(), ...now.keys()])].map((inode) => {
    const left = now.has(inode) ? after.file(inode).cached : undefined;
    const bytes = was.has(inode) ? countBytes(before.file(inode), left) : { synced: 0, kept: 0, lost: 0 };
    return { path: was.get(inode), pathAfter: now.get(inode), ...bytes, bytesAfter: left?.size ?? 0 };
  });
}

function countBytes(file: CachedFile, left: Content | undefined): Pick<FileFate, "synced" | "kept" | "lost"> {
  const { cached } = file;
  const safe = file.clone();
  safe.losePower(new Set(), () => undefined);
  let [synced, kept] = [0, 0];
  for (let start = 0; start < cached.size; start += SECTOR_BYTES) {
    const wasSafe = sharedBytes(cached, safe.cached, start);
    synced += wasSafe;
    if (left) kept += Math.max(sharedBytes(cached, left, start) - wasSafe, 0);
  }
  return { synced, kept, lost: cached.size - synced - kept };
}

/** The length that both have of the sector at `start`, or 0 if its bytes differ. */
function sharedBytes(one: Content, other: Content, start: number): number {
  const length = Math.max(Math.min(one.size - start, other.size - start, SECTOR_BYTES), 0);
  if (one.sectors[start / SECTOR_BYTES] === other.sectors[start / SECTOR_BYTES]) return length;
  const [a, b] = [Buffer.alloc(length), Buffer.alloc(length)];
  one.copyTo(a, start);
  other.copyTo(b, start);
  return a.equals(b) ? length : 0;
}

import { basename, dirname } from "node:path/posix";
import { type Content, SECTOR_BYTES, sectorAt } from "./content.js";
import type { Draw } from "./draw.js";
import { DiskError } from "./errors.js";
import { CachedFile } from "./file.js";
import { type NameChange, Names } from "./names.js";
import { drawSurvival, type Filler, junk, type Survival, survivors } from "./survival.js";

/** The file system, with no notion of processes or of waiting. Paths are absolute. An inode with no file is a directory. */
export class Volume {
  capacityBytes: number = Number.POSITIVE_INFINITY;
  /** The inode behind each open handle. A deleted file keeps its space while it is here. */
  readonly opened: number[] = [];
  private refusesWhole = false;
  names: Names = new Names();
  readonly files: Map<number, CachedFile> = new Map();
  /** Orders the changes, and numbers the inodes. */
  time = 0;
  private lastDeleted: Content | undefined;

  /** No handles are copied. */
  clone(): Volume {
    const copy = new Volume();
    copy.capacityBytes = this.capacityBytes;
    copy.refusesWhole = this.refusesWhole;
    copy.names = this.names.clone();
    for (const [inode, file] of this.files) copy.files.set(inode, file.clone());
    copy.time = this.time;
    copy.lastDeleted = this.lastDeleted;
    return copy;
  }

  fill(roomBytes = 0, refusesWhole = false): void {
    this.capacityBytes = this.usedBytes() + roomBytes;
    this.refusesWhole = refusesWhole;
  }

  file(inode: number): CachedFile {
    return this.files.get(inode) as CachedFile;
  }

  /** Every file's path and inode. */
  paths(): [string, number][] {
    return [...this.names.cached].filter(([, inode]) => this.files.has(inode));
  }

  hasName(inode: number, likelyPath: string): boolean {
    const { cached } = this.names;
    return cached.get(likelyPath) === inode || [...cached.values()].includes(inode);
  }

  inodeAt(path: string): number | undefined {
    return this.names.cached.get(path);
  }

  /** The inode of a file. */
  find(path: string, creates = false): number {
    const inode = this.names.cached.get(path);
    if (inode === undefined) this.requireDirectory(dirname(path));
    if (inode === undefined && !creates) throw new DiskError("ENOENT", path);
    if (inode !== undefined && !this.files.has(inode)) throw new DiskError("EISDIR", path);
    if (inode !== undefined) return inode;
    const created = this.addName(path);
    this.files.set(created, new CachedFile());
    return created;
  }

  /** Gives the bytes written, which are fewer if the disk fills part-way. */
  write(inode: number, path: string, data: Uint8Array, position: number, isDurable: boolean): number {
    const file = this.file(inode);
    const room = this.roomFor(file.cached, position, data.length);
    const fitting = room < data.length ? data.subarray(0, room) : data;
    if (room < data.length && (room === 0 || this.refusesWhole)) throw new DiskError("ENOSPC", path);
    if (fitting.length === 0) return 0;
    if (isDurable) file.writeThrough(fitting, position);
    else file.write(fitting, position, ++this.time);
    return fitting.length;
  }

  truncate(inode: number, size: number): void {
    const file = this.file(inode);
    if (size !== file.cached.size) file.truncate(size, ++this.time);
  }

  /** Moves files only. */
  rename(from: string, to: string): void {
    this.requireDirectory(dirname(from));
    this.requireDirectory(dirname(to));
    const inode = this.find(from);
    const replaced = this.names.cached.has(to) ? this.find(to) : undefined;
    if (replaced !== inode) this.names.change({ time: ++this.time, inode, from, to, replaced });
  }

  link(inode: number, to: string): void {
    this.names.change({ time: ++this.time, inode, to });
  }

  remove(path: string): void {
    const inode = this.find(path);
    this.lastDeleted = this.file(inode).cached.clone();
    this.names.change({ time: ++this.time, inode, from: path });
  }

  list(directory: string): string[] {
    this.requireDirectory(directory);
    const inside = [...this.names.cached.keys()].filter((path) => dirname(path) === directory);
    return inside.map((path) => basename(path));
  }

  makeDirectory(path: string, codeIfFile = "EEXIST"): string | undefined {
    if (path === "/") return undefined;
    const topmost = this.makeDirectory(dirname(path), "ENOTDIR");
    const inode = this.names.cached.get(path);
    if (inode !== undefined && this.files.has(inode)) throw new DiskError(codeIfFile, path);
    if (inode !== undefined) return undefined;
    this.addName(path);
    return topmost ?? path;
  }

  syncDirectory(path: string, upTo: number = this.time): void {
    this.requireDirectory(path);
    if (this.names.changes.length === 0) return;
    this.names.syncDirectory(path, upTo);
    this.forgetUnreachable();
  }

  /** Makes one path durable as it stands, present or absent, with the directories above it. */
  settle(path: string): void {
    this.files.get(this.names.cached.get(path) ?? -1)?.sync();
    this.names.commit(({ from, to }) => from === path || `${path}/`.startsWith(`${to}/`));
  }

  /** Each name costs a sector, and so does each sector that is not a hole. */
  usedBytes(): number {
    let sectors = this.names.cached.size;
    for (const inode of new Set([...this.names.cached.values(), ...this.opened])) {
      for (const run of this.files.get(inode)?.cached.sectors ?? []) if (run) sectors++;
    }
    return sectors * SECTOR_BYTES;
  }

  losePower(draw: Draw, fixed: Survival): void {
    const { sectors, lengths, names, filler } = drawSurvival(draw, fixed);
    const files = [...this.files.values()];
    const sectorChanges = inOrder(files.map((file) => file.sectorChanges));
    const lengthChanges = inOrder(files.map((file) => file.lengthChanges));
    const survived = new Set<object>(survivors(lengthChanges, lengths, draw));
    if (fixed.sectors === undefined && draw.chance(1 / 4)) {
      // Keep or lose whole writes, which drawing sector by sector would seldom do.
      const times = new Set(survivors([...new Set(sectorChanges.map(({ time }) => time))], sectors, draw));
      for (const change of sectorChanges) if (times.has(change.time)) survived.add(change);
    } else {
      for (const change of survivors(sectorChanges, sectors, draw)) survived.add(change);
    }
    this.keepData(survived, filler, draw);
    this.keepNames(new Set(survivors(this.names.changes, names, draw)));
  }

  /** Half of a power loss: of the unsynced sectors and lengths, only those given survive. */
  keepData(survived: ReadonlySet<object>, filler: Filler, draw: Draw): void {
    const fill = (sector: number) => junk(filler, sector, this.lastDeleted, draw);
    for (const file of this.files.values()) file.losePower(survived, fill);
  }

  /** The other half. Gives the changes of name that were lost. */
  keepNames(survived: ReadonlySet<object>): NameChange[] {
    const lost = this.names.losePower(survived);
    this.forgetUnreachable();
    return lost;
  }

  private roomFor(content: Content, position: number, bytes: number): number {
    let free = this.freeSectors();
    if (free === Infinity) return bytes;
    for (let sector = sectorAt(position); sector * SECTOR_BYTES < position + bytes; sector++) {
      if (!content.sectors[sector] && --free < 0) return Math.max(sector * SECTOR_BYTES - position, 0);
    }
    return bytes;
  }

  private freeSectors(): number {
    return Number.isFinite(this.capacityBytes) ? sectorAt(this.capacityBytes - this.usedBytes()) : this.capacityBytes;
  }

  private addName(path: string): number {
    if (this.freeSectors() < 1) throw new DiskError("ENOSPC", path);
    this.names.change({ time: ++this.time, inode: this.time, to: path });
    return this.time;
  }

  private requireDirectory(path: string): void {
    if (path === "/") return;
    const inode = this.names.cached.get(path);
    if (inode !== undefined && !this.files.has(inode)) return;
    this.requireDirectory(dirname(path));
    throw new DiskError(inode === undefined ? "ENOENT" : "ENOTDIR", path);
  }

  private forgetUnreachable(): void {
    const reachable = this.names.inodes();
    for (const inode of this.opened) reachable.add(inode);
    for (const inode of this.files.keys()) if (!reachable.has(inode)) this.files.delete(inode);
  }
}

function inOrder<Change extends { time: number }>(lists: readonly Change[][]): Change[] {
  return ([] as Change[]).concat(...lists).sort((a, b) => a.time - b.time);
}

import { resolve } from "node:path/posix";
import type { Disk, DiskFile, DiskLock, OpenOptions } from "../../impl/files/disk.js";
import { Draw } from "./draw.js";
import { DiskError } from "./errors.js";
import type { OperationKind } from "./faults.js";
import { Handle } from "./handle.js";
import type { Call, Kernel } from "./kernel.js";
import type { Volume } from "./volume.js";

const NORMAL_PATH = /^(?:\/[^./][^/]*)+$/;
const absolute = (name: string): string => (NORMAL_PATH.test(name) ? name : resolve("/", name));

/** One process's `Disk`. Relative paths start at the root. */
export class SimulatedProcess implements Disk {
  readonly handles = new Set<Handle>();
  isAlive = true;
  private readonly locks = new Set<Handle>();

  constructor(private readonly kernel: Kernel) {}

  /** Each call in flight reaches the cache, in whole or in part, or does not. None of them ever settles. */
  kill(seed = 0): void {
    this.kernel.landCalls(this.kernel.volume, new Draw(seed), this);
    this.vanish();
  }

  vanish(): void {
    this.isAlive = false;
    this.kernel.abandon(this);
    for (const lock of this.locks) this.unlock(lock);
    for (const handle of this.handles) handle.release();
  }

  submit<T>(call: Call<T>): Promise<T> {
    return this.isAlive ? this.kernel.submit(this, call) : new Promise(() => {});
  }

  open(name: string, options: OpenOptions): Promise<DiskFile> {
    if (!["read", "update", "create"].includes(options.mode)) throw new TypeError(`no such mode: ${options.mode}`);
    const path = absolute(name);
    const { volume } = this.kernel;
    const find = (target: Volume): number => {
      const inode = target.find(path, options.mode === "create");
      if (options.mode === "create") target.truncate(inode, 0);
      return inode;
    };
    const perform = (): Handle => new Handle(this, volume, path, find(volume), options);
    return this.submit({ operation: { kind: "open", path }, perform, land: find });
  }

  rename(from: string, to: string): Promise<void> {
    return this.changeNames("rename", from, (volume, path) => volume.rename(path, absolute(to)));
  }

  remove(name: string): Promise<void> {
    return this.changeNames("remove", name, (volume, path) => volume.remove(path));
  }

  makeDirectory(name: string): Promise<string | undefined> {
    return this.changeNames("makeDirectory", name, (volume, path) => volume.makeDirectory(path));
  }

  /** Newest first, so that nothing comes to rely on a listing being sorted. */
  list(directory: string): Promise<string[]> {
    const path = absolute(directory);
    return this.submit({ operation: { kind: "list", path }, perform: () => this.kernel.volume.list(path).reverse() });
  }

  syncDirectory(directory: string): Promise<void> {
    const path = absolute(directory);
    return this.submit({
      operation: { kind: "syncDirectory", path },
      perform: (fault) => {
        if (fault?.kind === "failedSync") throw new DiskError("EIO", path);
        this.kernel.volume.syncDirectory(path);
      },
    });
  }

  lock(name: string): Promise<DiskLock | undefined> {
    const path = absolute(name);
    const { volume, lockedInodes } = this.kernel;
    const perform = (): DiskLock | undefined => {
      const inode = volume.find(path, true);
      if (lockedInodes.has(inode)) return undefined;
      const lock = new Handle(this, volume, path, inode, { mode: "update" });
      lockedInodes.add(inode);
      this.locks.add(lock);
      return { release: () => this.submit({ operation: { kind: "unlock", path }, perform: () => this.unlock(lock) }) };
    };
    return this.submit({ operation: { kind: "lock", path }, perform, land: (target) => target.find(path, true) });
  }

  identify(name: string): string | undefined {
    return this.kernel.volume.inodeAt(absolute(name))?.toString();
  }

  defer(callback: () => void): void {
    if (this.isAlive) this.kernel.scheduler.add({ owner: this, isCallback: true, run: callback });
  }

  now(): number {
    return this.kernel.scheduler.nowMs;
  }

  wallClock(): number {
    return this.kernel.wallMs;
  }

  after(delayMs: number, callback: () => void): () => void {
    return this.isAlive ? this.kernel.scheduler.after(this, delayMs, callback) : () => {};
  }

  random(): number {
    return this.kernel.draw.below(2 ** 32);
  }

  private unlock(lock: Handle): void {
    if (!this.locks.delete(lock)) throw new DiskError("EBADF", lock.path);
    this.kernel.lockedInodes.delete(lock.inode);
    lock.release();
  }

  private changeNames<T>(kind: OperationKind, name: string, change: (volume: Volume, path: string) => T): Promise<T> {
    const path = absolute(name);
    const land = (volume: Volume): T => change(volume, path);
    return this.submit({ operation: { kind, path }, perform: () => land(this.kernel.volume), land });
  }
}

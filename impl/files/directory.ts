import { join } from "node:path";
import { codeOf } from "../errors.js";
import type { Disk } from "./disk.js";
import type { DataFile } from "./data-file.js";
import type { Health } from "./failures.js";
import { type FileKind, type FileName, formatName } from "../format/names.js";

const MOST_IDLE_HANDLES = 12;

/** The queue's files: their names, their total size, their open handles and their removal. */
export class Directory {
  readonly files = new Map<number, DataFile>();
  diskBytes = 0;
  pendingBytes = 0;
  removals = 0;
  /** Least recently used first. */
  private readonly opened = new Set<DataFile>();
  /** Deleting a large file is slow, so two go at once. More would crowd the log out of Node's thread pool. */
  private readonly chores = [Promise.resolve(), Promise.resolve()];

  constructor(
    readonly disk: Disk,
    readonly path: string,
    readonly health: Health,
    private lastNumber: number,
    readonly readOnly = false,
  ) {}

  newName(kind: FileKind): FileName {
    return { number: ++this.lastNumber, salt: this.disk.random(), kind };
  }

  pathOf(name: FileName | string): string {
    return join(this.path, typeof name === "string" ? name : formatName(name));
  }

  sync(): Promise<void> {
    return this.disk.syncDirectory(this.path);
  }

  /** Notes that a file's handle is in use, and closes the idle ones that there is no room for. */
  touch(file: DataFile): void {
    this.opened.delete(file);
    this.opened.add(file);
    for (const other of this.opened) {
      if (this.opened.size <= MOST_IDLE_HANDLES) break;
      if (!other.busy) this.closeHandle(other);
    }
  }

  /** Deletes a file in the background, once the reads and writes that it has in flight are over. */
  discard(file: DataFile): void {
    this.files.delete(file.name.number);
    file.discarded = true;
    this.later(async () => {
      await file.idle();
      this.opened.delete(file);
      await file.closeHandle();
      try {
        if (file.created) await this.remove(file.name);
      } finally {
        file.forget();
      }
    });
  }

  async remove(name: FileName): Promise<void> {
    try {
      await this.disk.remove(this.pathOf(name));
      this.removals++;
    } catch (error) {
      if (codeOf(error) !== "ENOENT") throw error;
    }
  }

  /** Resolves when the deleting and closing asked for so far is done. */
  async settled(): Promise<void> {
    for (const chore of [...this.chores]) await chore;
  }

  async close(): Promise<void> {
    await this.settled();
    for (const file of this.opened) {
      await file.idle();
      this.closeHandle(file);
    }
    await this.settled();
  }

  private closeHandle(file: DataFile): void {
    this.opened.delete(file);
    const closed = file.closeHandle();
    this.later(() => closed);
  }

  private later(chore: () => Promise<void>): void {
    const earlier = this.chores.shift() as Promise<void>;
    this.chores.push(earlier.then(chore).catch((error) => this.health.report(error)));
  }
}

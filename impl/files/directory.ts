import { join, sep } from "node:path";
import { codeOf, ignore } from "../errors.js";
import { type FileKind, type FileName, formatName, holdsMessages } from "../format/names.js";
import type { Disk, DiskFile, OpenOptions } from "./disk.js";
import type { Failures } from "./failures.js";
import type { Ownership, Sighting } from "./ownership.js";

const MOST_IDLE_HANDLES = 12;
// Checking that every file exists at each confirm would slow a long backlog, so a few are checked at a time.
const PATROL_MS = 10;
const PATROLLED_FILES = 32;
// An ownership check this recent is not repeated: another process needs far longer to open the queue.
const JUST_NOW_MS = 0.5;

/** What the directory needs of a file in it. */
export interface Member {
  readonly name: FileName;
  readonly busy: boolean;
  readonly created: boolean;
  discarded: boolean;
  idle(): Promise<void>;
  closeHandle(): Promise<void>;
  forget(): void;
}

export interface DirectorySettings {
  readonly disk: Disk;
  readonly path: string;
  readonly failures: Failures;
  /** Without it, files are only read. */
  readonly ownership: Ownership | undefined;
  /** The id that new files get in their names. */
  readonly queue: number;
  readonly lastNumber: number;
}

/** The queue's files: their names, their total size, their open handles and their removal. */
export class Directory {
  readonly disk: Disk;
  readonly path: string;
  readonly failures: Failures;
  readonly queue: number;
  readonly files = new Map<number, Member>();
  diskBytes = 0;
  pendingBytes = 0;
  /** Incremented whenever disk space is freed. */
  releases = 0;
  /** The journal's path and identity, for noticing that it was deleted or replaced. */
  journal: Sighting | undefined;
  /** How much of the journal is in use. */
  journalBytes = 0;
  /** Called whenever a file is opened. */
  onOpen: () => void = ignore;
  private readonly ownership: Ownership | undefined;
  private readonly pathPrefix: string;
  private lastNumber: number;
  private hasLeftovers = false;
  private patrol = this.files.values();
  private ownedAtMs = Number.NEGATIVE_INFINITY;
  private patrolledAtMs = Number.NEGATIVE_INFINITY;
  /** Least recently used first. */
  private readonly opened = new Set<Member>();
  private lastTouched: Member | undefined;
  /** Deleting a log is slow, so logs get a separate chain that `mostlySettled` does not wait for. */
  private readonly chores = { slow: Promise.resolve(), quick: Promise.resolve() };

  constructor(settings: DirectorySettings) {
    this.disk = settings.disk;
    this.path = settings.path;
    this.pathPrefix = join(settings.path, sep);
    this.failures = settings.failures;
    this.ownership = settings.ownership;
    this.queue = settings.queue;
    this.lastNumber = settings.lastNumber;
  }

  newName(kind: FileKind): FileName {
    const queue = kind === "journal" ? undefined : this.queue;
    return { number: ++this.lastNumber, salt: this.disk.random(), queue, kind };
  }

  pathOf(name: FileName | string): string {
    return this.pathPrefix + (typeof name === "string" ? name : formatName(name));
  }

  sight(name: FileName, file?: DiskFile): Sighting | undefined {
    return this.ownership?.sight(this.pathOf(name), file);
  }

  /** Throws if the path no longer leads to the directory that was locked, or to `leastBytes` of `file`. */
  requireOwned(file?: Sighting, leastBytes = 0): void {
    this.ownership?.requireDirectory();
    if (file !== undefined) this.ownership?.requireInPlace(file, leastBytes);
    this.ownedAtMs = this.disk.now();
  }

  /**
   * Call before a write at `position`. Checking `file` can usually be left to `requireIntact` after the write. It
   * cannot if the write `reachesEnd`, because restoring the length would hide a truncation, as by a log rotator.
   */
  requireWritable(file: Sighting | undefined, position: number, reachesEnd: boolean): void {
    const sinceMs = this.disk.now() - this.ownedAtMs;
    // If no time has passed, the clock may be too coarse to trust.
    const wasJustOwned = sinceMs > 0 && sinceMs < JUST_NOW_MS;
    if (!wasJustOwned) this.requireOwned(file, position);
    else if (file !== undefined && reachesEnd) this.ownership?.requireInPlace(file, position);
  }

  /** Call after a durable write. Throws if the next open would not find that write, or would miss another file. */
  requireIntact(written?: Sighting, leastBytes = 0): void {
    const { ownership, journal } = this;
    if (ownership === undefined) return;
    this.requireOwned(written, leastBytes);
    if (journal !== undefined && journal !== written) ownership.requireInPlace(journal, this.journalBytes);
    if (this.ownedAtMs - this.patrolledAtMs < PATROL_MS) return;
    this.patrolledAtMs = this.ownedAtMs;
    for (let left = Math.min(PATROLLED_FILES, this.files.size); left > 0; left--) {
      const { name, created, discarded } = this.nextPatrolled();
      const path = created && !discarded && holdsMessages(name) ? this.pathOf(name) : undefined;
      if (path !== undefined && path !== written?.path) ownership.requirePresent(path);
    }
  }

  async open(name: FileName | string, options: OpenOptions): Promise<DiskFile> {
    this.requireOwned();
    this.onOpen();
    const opening = this.disk.open(this.pathOf(name), this.ownership === undefined ? { mode: "read" } : options);
    // Checked again, because if the directory was replaced meanwhile, the file belongs to another queue.
    return opening
      .finally(() => this.requireOwned())
      .catch(async (error) => {
        await opening.then((file) => file.close()).catch(ignore);
        throw error;
      });
  }

  rename(from: FileName | string, to: FileName | string): Promise<void> {
    return this.whileOwned(() => this.disk.rename(this.pathOf(from), this.pathOf(to)));
  }

  sync(): Promise<void> {
    return this.whileOwned(() => this.disk.syncDirectory(this.path));
  }

  async remove(name: FileName): Promise<void> {
    try {
      await this.whileOwned(() => this.disk.remove(this.pathOf(name)));
      this.releases++;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return;
      this.hasLeftovers = true;
      throw error;
    }
  }

  /** Marks a file's handle as the most recently used, and closes idle handles over the limit. */
  touch(file: Member): void {
    if (file === this.lastTouched) return;
    this.lastTouched = file;
    this.opened.delete(file);
    this.opened.add(file);
    this.closeIdleHandles(MOST_IDLE_HANDLES);
  }

  closeIdleHandles(kept: number): void {
    if (this.opened.size <= kept) return;
    for (const file of this.opened) if (this.opened.size > kept) this.closeIfIdle(file);
  }

  closeIfIdle(file: Member): void {
    if (this.opened.has(file) && !file.busy) this.closeHandle(file);
  }

  /** In the background, waits for the file's reads and writes, then calls `dispose`, which by default deletes it. */
  discard(file: Member, dispose = (): Promise<void> => this.remove(file.name)): void {
    this.files.delete(file.name.number);
    file.discarded = true;
    this.later(file.name.kind === "log" || file.name.kind === "spare" ? "slow" : "quick", async () => {
      await file.idle();
      await this.letGo(file);
      try {
        if (file.created) await dispose();
      } finally {
        file.forget();
      }
    });
  }

  /** Resolves when the deleting and closing asked for so far is done. */
  async settled(): Promise<void> {
    const { slow, quick } = this.chores;
    await quick;
    await slow;
  }

  /** Like `settled`, but does not wait for logs and spares to be deleted. */
  mostlySettled(): Promise<void> {
    return this.chores.quick;
  }

  /** Gives whether every file that was discarded is durably gone. */
  async finishRemovals(): Promise<boolean> {
    await this.settled();
    if (this.releases > 0) await this.sync();
    return !this.hasLeftovers;
  }

  async close(): Promise<void> {
    await this.settled();
    for (const file of this.opened) {
      await file.idle();
      this.closeHandle(file);
    }
    await this.settled();
  }

  /** Checks ownership after a failure too, so that a replaced directory is reported as the cause. */
  private async whileOwned(operation: () => Promise<void>): Promise<void> {
    this.requireOwned();
    await operation().finally(() => this.requireOwned());
  }

  private nextPatrolled(): Member {
    const next = this.patrol.next();
    if (!next.done) return next.value;
    this.patrol = this.files.values();
    return this.nextPatrolled();
  }

  private letGo(file: Member): Promise<void> {
    this.opened.delete(file);
    this.lastTouched = undefined;
    return file.closeHandle();
  }

  private closeHandle(file: Member): void {
    const closed = this.letGo(file);
    this.later("quick", () => closed);
  }

  private later(line: "slow" | "quick", chore: () => Promise<void>): void {
    this.chores[line] = this.chores[line].then(chore).catch((error) => this.failures.report(error));
  }
}

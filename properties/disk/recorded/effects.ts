import { DiskError } from "../errors.js";
import type { CachedFile } from "../file.js";
import { isInside } from "../names.js";
import type { OpenFile } from "./processes.js";
import { type Entry, type Origin, type Replica, shown } from "./replica.js";

const PAGE_BYTES = 4096;

/** An open file, and the name that it has now. */
export interface NamedFile {
  readonly file: OpenFile;
  readonly path: string;
}

/** Makes changes in a replica, and remembers the call behind each. Paths are from its root. */
export class Effects {
  constructor(
    private readonly replica: Replica,
    /** Called whenever a crash could leave files that no earlier crash could. */
    private readonly onPoint: (after: string) => void,
  ) {}

  open(path: string, flags: string): OpenFile | undefined {
    const { replica } = this;
    const isUnnamed = flags.includes("O_TMPFILE");
    let inode = isUnnamed ? this.unnamedFile() : replica.inodeAt(path);
    if (inode === undefined && !flags.includes("O_CREAT")) return undefined;
    inode ??= this.create(path, "file");
    replica.volume.opened.push(inode);
    if (flags.includes("O_TRUNC")) this.resize(inode, path, 0);
    return { inode, offset: 0, appends: flags.includes("O_APPEND"), writesThrough: /O_D?SYNC/.test(flags) };
  }

  create(path: string, kind: Entry["kind"], target?: Buffer): number {
    return this.change({ kind: "create", path, text: `creation of ${shown(path)}` }, () => {
      const inode = this.replica.create(path, kind);
      if (target) this.replica.volume.file(inode).writeThrough(target, 0);
      return inode;
    });
  }

  /** With no position, it writes at the file's offset and moves it. */
  write({ file, path }: NamedFile, data: Buffer, position: number | undefined, flags = ""): void {
    if (data.length === 0) return;
    const { volume } = this.replica;
    const at = file.appends || flags.includes("RWF_APPEND") ? this.sizeOf(file.inode) : (position ?? file.offset);
    if (position === undefined) file.offset = at + data.length;
    const text = `write of ${data.length} bytes at byte ${at} of ${shown(path)}`;
    this.change({ kind: "write", path, text }, () => {
      const size = this.sizeOf(file.inode);
      volume.write(file.inode, path, data, at, false);
      addPageLengths(volume.file(file.inode), size, volume.time);
    });
    if (!file.writesThrough && !/RWF_D?SYNC/.test(flags)) return;
    this.replica.commitJournal(file.inode, volume.time);
    volume.write(file.inode, path, data, at, true);
    this.onPoint(`the synchronous ${text}`);
  }

  /** Without `position` it reads at the file's offset and moves it. */
  read(file: OpenFile, bytes: number, position: number | undefined): Buffer {
    const data = Buffer.alloc(bytes);
    this.replica.volume.file(file.inode).cached.copyTo(data, position ?? file.offset);
    if (position === undefined) file.offset += bytes;
    return data;
  }

  resize(inode: number, path: string, size: number): void {
    const text = `truncation of ${shown(path)} to ${size} bytes`;
    this.change({ kind: "resize", path, text }, () => this.replica.volume.truncate(inode, size));
  }

  allocate({ file, path }: NamedFile, mode: string, start: number, end: number): void {
    const size = this.sizeOf(file.inode);
    if (/PUNCH_HOLE|ZERO_RANGE/.test(mode) && start < size) {
      const plain = { ...file, appends: false, writesThrough: false };
      this.write({ file: plain, path }, Buffer.alloc(Math.min(end, size) - start), start);
    }
    if (!mode.includes("KEEP_SIZE") && end > size) this.resize(file.inode, path, end);
  }

  rename(from: string, to: string): void {
    const { replica } = this;
    const text = `rename of ${shown(from)} to ${shown(to)}`;
    this.change({ kind: "rename", path: to, text }, () =>
      replica.volume.rename(replica.placeOf(from), replica.placeOf(to)),
    );
  }

  link(inode: number, path: string): void {
    const { replica } = this;
    const text = `creation of the link ${shown(path)}`;
    this.change({ kind: "create", path, text }, () => replica.volume.link(inode, replica.placeOf(path)));
  }

  remove(path: string): void {
    const { replica } = this;
    const text = `deletion of ${shown(path)}`;
    this.change({ kind: "remove", path, text }, () => replica.volume.remove(replica.placeOf(path)));
  }

  sync({ file: { inode }, path }: NamedFile, upTo: number, hasFailed: boolean): void {
    const { replica } = this;
    const { volume, origins } = replica;
    if (!hasFailed) replica.sync(inode, upTo);
    // Beyond POSIX, as ext4 does and SQLite expects: if the sync of a new file's directory failed, a later sync of the
    // file makes its name durable, along with the earlier names that the failed sync missed.
    const wasAsked = ({ time }: { time: number }): boolean => origins.get(time)?.missedBy === "a failed directory sync";
    const made = volume.names.changes.find(
      (change) => change.inode === inode && origins.get(change.time)?.kind === "create",
    );
    if (!hasFailed && made) volume.names.commit((change) => change.time <= made.time && wasAsked(change));
    // Unlike data, the names that a failed sync missed are still there for the next one to save.
    const isDirectory = replica.isDirectory(inode);
    const missed = isDirectory
      ? volume.names.changes.filter((change) => isInside(change, `/${inode}`))
      : volume.file(inode).sectorChanges;
    const missedBy = !hasFailed ? "an earlier sync" : isDirectory ? "a failed directory sync" : "a failed sync";
    for (const time of new Set(missed.map(({ time }) => time))) {
      origins.set(time, { ...(origins.get(time) as Origin), missedBy });
    }
    if (hasFailed && !isDirectory) volume.file(inode).failSync([]);
    this.onPoint(`the ${hasFailed ? "failed " : ""}sync of ${shown(path)}`);
  }

  syncAll(upTo: number): void {
    this.replica.syncAll(upTo);
    this.onPoint("the sync of every file");
  }

  private unnamedFile(): number {
    const { volume } = this.replica;
    const inode = volume.find("/unnamed", true);
    volume.remove("/unnamed");
    volume.names.commit((change) => change.inode === inode);
    return inode;
  }

  private sizeOf(inode: number): number {
    return this.replica.volume.file(inode).cached.size;
  }

  private change<Result>(origin: Origin, make: () => Result): Result {
    const { volume, origins } = this.replica;
    const before = volume.time;
    const result = make();
    for (let time = before + 1; time <= volume.time; time++) origins.set(time, origin);
    if (volume.time > before) this.onPoint(`the ${origin.text}`);
    return result;
  }
}

/** A real kernel writes back by pages, so a file that has just grown from `size` may be left ending at any of them. */
function addPageLengths(file: CachedFile, size: number, time: number): void {
  const first = size - (size % PAGE_BYTES) + PAGE_BYTES;
  for (let end = first; end < file.cached.size; end += PAGE_BYTES) file.lengthChanges.push({ time, size: end });
  if (first < file.cached.size) file.lengthChanges.sort((a, b) => a.time - b.time || a.size - b.size);
}

/** The call names a file that the replica lacks, such as a socket. Comparing the directories shows if it mattered. */
export const isUnknownFile = (error: unknown): boolean => error instanceof DiskError;

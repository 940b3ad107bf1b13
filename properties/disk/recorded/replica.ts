import { isInside } from "../names.js";
import { Volume } from "../volume.js";

/** What the file system promises: only what POSIX does, or what ext4 does in its default mode. */
export const FILE_SYSTEMS = ["posix", "ext4"] as const;
export type FileSystem = (typeof FILE_SYSTEMS)[number];

/** The system call behind a change. */
export interface Origin {
  readonly kind: "write" | "resize" | "create" | "rename" | "remove";
  /** The path at the time of the call. */
  readonly path: string;
  /** Such as "write of 24 bytes at 0 in `log`". */
  readonly text: string;
  /** Set if a sync (of the file, or of its directory for a name) ran and did not make this change durable. */
  readonly missedBy?: "an earlier sync" | "a failed sync" | "a failed directory sync";
}

export interface Entry {
  /** From the root. */
  readonly path: string;
  readonly inode: number;
  readonly kind: "file" | "directory" | "symlink";
}

/** The directory that a target is given. Its parent is copied too, for what a queue keeps beside it. */
export const QUEUE = "queue";
const ROOT = 0;

/**
 * A real directory's copy on the simulated file system. Directory 7 keeps its entries in `/7`, and is itself an empty
 * file in its parent, so that moving or removing it is one change of name like any other.
 */
export class Replica {
  constructor(
    readonly fileSystem: FileSystem,
    readonly volume: Volume,
    private readonly kinds: Map<number, Entry["kind"]>,
    /** By the time of each change. */
    readonly origins: Map<number, Origin>,
  ) {}

  static empty(fileSystem: FileSystem): Replica {
    const replica = new Replica(fileSystem, new Volume(), new Map([[ROOT, "directory"]]), new Map());
    replica.volume.makeDirectory(`/${ROOT}`);
    replica.create(QUEUE, "directory");
    replica.syncAll(replica.volume.time);
    return replica;
  }

  clone(): Replica {
    return new Replica(this.fileSystem, this.volume.clone(), new Map(this.kinds), new Map(this.origins));
  }

  /** Whether any name is unsynced, and how many files have unsynced data. The count stops at 2. */
  get unsynced(): { readonly names: boolean; readonly files: number } {
    let files = 0;
    for (const { sectorChanges } of this.volume.files.values()) if (sectorChanges.length > 0 && ++files === 2) break;
    return { names: this.volume.names.changes.length > 0, files };
  }

  get hasUnsynced(): boolean {
    const { names, files } = this.unsynced;
    return names || files > 0;
  }

  /** Where the volume keeps a path. */
  placeOf(path: string): string {
    const slash = path.lastIndexOf("/");
    return `/${this.inodeAt(path.slice(0, Math.max(slash, 0)))}/${path.slice(slash + 1)}`;
  }

  inodeAt(path: string): number | undefined {
    return path === "" ? ROOT : this.volume.inodeAt(this.placeOf(path));
  }

  isDirectory(inode: number): boolean {
    return this.kinds.get(inode) === "directory";
  }

  create(path: string, kind: Entry["kind"]): number {
    const inode = this.volume.find(this.placeOf(path), true);
    if (kind !== "file") this.kinds.set(inode, kind);
    if (kind === "directory") {
      this.volume.makeDirectory(`/${inode}`);
      this.volume.settle(`/${inode}`);
    }
    return inode;
  }

  /** Each directory comes before what is in it. */
  entries(directory: number = ROOT, prefix = ""): Entry[] {
    return this.volume
      .list(`/${directory}`)
      .sort()
      .flatMap((name) => {
        const inode = this.volume.inodeAt(`/${directory}/${name}`) as number;
        const entry: Entry = { path: prefix + name, inode, kind: this.kinds.get(inode) ?? "file" };
        return entry.kind === "directory" ? [entry, ...this.entries(inode, `${entry.path}/`)] : [entry];
      });
  }

  /** A sync that began at time `upTo`. */
  sync(inode: number, upTo: number): void {
    this.commitJournal(inode, upTo);
    if (this.isDirectory(inode)) this.volume.syncDirectory(`/${inode}`, upTo);
    else this.volume.file(inode).syncUpTo(upTo);
  }

  syncAll(upTo: number): void {
    for (const file of this.volume.files.values()) file.syncUpTo(upTo);
    this.volume.names.commit(({ time }) => time <= upTo);
  }

  /** On ext4 names go through one journal, so a sync that needs any entry of it commits all the earlier ones. */
  commitJournal(inode: number, upTo: number): void {
    if (this.fileSystem !== "ext4") return;
    const { names, files } = this.volume;
    const own = names.changes.filter((change) => change.inode === inode || isInside(change, `/${inode}`));
    const times = [...own, ...(files.get(inode)?.lengthChanges ?? [])].map(({ time }) => time);
    const last = times.reduce((most, time) => (time <= upTo ? Math.max(most, time) : most), 0);
    for (const { time, inode, replaced } of names.changes) {
      if (time <= last && replaced !== undefined) files.get(inode)?.syncUpTo(time);
    }
    names.commit(({ time }) => time <= last);
  }
}

/** Formats a path for a report, relative to the directory that the target was given. */
export function shown(path: string): string {
  const inside = path === QUEUE ? "." : path.startsWith(`${QUEUE}/`) ? path.slice(QUEUE.length + 1) : `../${path}`;
  return `\`${inside.replace(/\p{Cc}/gu, "?")}\``;
}

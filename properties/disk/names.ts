import { dirname } from "node:path/posix";

/** A creation has only `to`, a deletion only `from`, and a rename both. Each survives whole or not at all. */
export interface NameChange {
  readonly inode: number;
  readonly from?: string;
  readonly to?: string;
}

/** Every path on the disk and its inode: as processes see it, as the medium holds it, and the changes between. */
export class Names {
  constructor(
    public cached: Map<string, number> = new Map(),
    private readonly durable: Map<string, number> = new Map(),
    public changes: NameChange[] = [],
  ) {}

  clone(): Names {
    return new Names(new Map(this.cached), new Map(this.durable), [...this.changes]);
  }

  change(change: NameChange): void {
    apply(this.cached, change);
    this.changes.push(change);
  }

  /** Covers the directory's entries, and not its own entry in its parent. */
  syncDirectory(directory: string): void {
    const isInside = (path: string | undefined): boolean => path !== undefined && dirname(path) === directory;
    this.commit(({ from, to }) => isInside(from) || isInside(to));
  }

  losePower(survived: ReadonlySet<NameChange>): void {
    this.commit((change) => survived.has(change));
    this.changes = [];
    for (const path of [...this.durable.keys()].sort()) {
      const parent = dirname(path);
      if (parent !== "/" && !this.durable.has(parent)) this.durable.delete(path);
    }
    this.cached = new Map(this.durable);
  }

  /** The inodes that have a name, or could have one after a power loss. */
  inodes(): number[] {
    return [...this.cached.values(), ...this.durable.values(), ...this.changes.map(({ inode }) => inode)];
  }

  /** A change takes the earlier changes to the same file with it, or the file could end up with two names. */
  commit(isChosen: (change: NameChange) => boolean): void {
    const lastChosen = new Map<number, number>();
    this.changes.forEach((change, index) => {
      if (isChosen(change)) lastChosen.set(change.inode, index);
    });
    this.changes = this.changes.filter((change, index) => {
      if (index > (lastChosen.get(change.inode) ?? -1)) return true;
      apply(this.durable, change);
      return false;
    });
  }
}

function apply(paths: Map<string, number>, { inode, from, to }: NameChange): void {
  if (from !== undefined && paths.get(from) === inode) paths.delete(from);
  // Only a rename replaces a file. A creation finds its name taken if the change that freed the name was lost.
  if (to !== undefined && (from !== undefined || !paths.has(to))) paths.set(to, inode);
}

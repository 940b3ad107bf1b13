import { dirname } from "node:path/posix";

/** A creation or a link has only `to`, a deletion only `from`, and a rename both. Each survives whole or not at all. */
export interface NameChange {
  readonly time: number;
  readonly inode: number;
  readonly from?: string;
  readonly to?: string;
  /** The inode that a rename displaced. */
  readonly replaced?: number | undefined;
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

  /** Makes the directory's entries durable, but not its own entry in its parent. */
  syncDirectory(directory: string, upTo: number): void {
    this.commit((change) => change.time <= upTo && isInside(change, directory));
  }

  /** Gives the changes that were lost. */
  losePower(survived: ReadonlySet<object>): NameChange[] {
    this.commit((change) => survived.has(change));
    const lost = this.changes;
    this.changes = [];
    for (const path of [...this.durable.keys()].sort()) {
      const parent = dirname(path);
      if (parent !== "/" && !this.durable.has(parent)) this.durable.delete(path);
    }
    this.cached = new Map(this.durable);
    return lost;
  }

  /** The inodes that have a name, or could have one after a power loss. */
  inodes(): Set<number> {
    const inodes = new Set(this.cached.values());
    for (const inode of this.durable.values()) inodes.add(inode);
    for (const { inode } of this.changes) inodes.add(inode);
    return inodes;
  }

  /**
   * Makes the chosen changes durable, with all earlier changes to the same files, or a file could end up with two
   * names.
   */
  commit(isChosen: (change: NameChange) => boolean): void {
    const touched = new Set<number | undefined>();
    const taken: NameChange[] = [];
    const left: NameChange[] = [];
    for (const change of this.changes.toReversed()) {
      const isTaken = isChosen(change) || touched.has(change.inode);
      if (isTaken) touched.add(change.inode).add(change.replaced);
      (isTaken ? taken : left).push(change);
    }
    for (const change of taken.reverse()) apply(this.durable, change);
    this.changes = left.reverse();
  }
}

export function isInside({ from, to }: NameChange, directory: string): boolean {
  return (from !== undefined && dirname(from) === directory) || (to !== undefined && dirname(to) === directory);
}

function apply(paths: Map<string, number>, { inode, from, to }: NameChange): void {
  if (from !== undefined && paths.get(from) === inode) paths.delete(from);
  // Only a rename replaces a file. A creation finds its name taken if the change that freed the name was lost.
  if (to !== undefined && (from !== undefined || !paths.has(to))) paths.set(to, inode);
}

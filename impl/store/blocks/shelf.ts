import type { BlockFile } from "./block-file.js";

/** A list of block files: either those of persistent messages, or the spills. */
export class Shelf {
  /** Set while a caller waits for the pending bytes of these files. */
  isAwaited = false;
  private row: BlockFile[] = [];

  constructor(
    /** The size at which a file is ended. */
    readonly fileBytes: number,
    /** Whether the files are in id order. */
    private readonly isOrdered: boolean,
  ) {}

  get files(): readonly BlockFile[] {
    return this.row;
  }

  get bytes(): number {
    return this.row.reduce((sum, file) => sum + file.bytes, 0);
  }

  add(file: BlockFile): void {
    this.row.push(file);
  }

  /** The files that hold no id from `id` on. */
  below(id: number): BlockFile[] {
    if (!this.isOrdered) return this.row.filter((file) => file.endId <= id);
    const end = this.row.findIndex((file) => file.endId > id);
    return this.row.slice(0, end === -1 ? undefined : end);
  }

  /** Puts `successors` where the first of `old` was. */
  replace(old: readonly BlockFile[], successors: readonly BlockFile[]): void {
    if (old.length === 0) return;
    const leaving = new Set(old);
    this.row = this.row.flatMap((file) => (file === old[0] ? successors : leaving.has(file) ? [] : file));
  }
}

export const SECTOR_BYTES = 512;

/** Whole sectors from one write. Never changed once it is stored, so that copies of a disk can share it. */
export interface Run {
  readonly position: number;
  readonly bytes: Buffer;
}

const ZEROS = Buffer.alloc(SECTOR_BYTES);

export const sectorAt = (position: number): number => Math.floor(position / SECTOR_BYTES);
export const sectorsFor = (bytes: number): number => Math.ceil(bytes / SECTOR_BYTES);

/** A file's bytes in one place: the cache or the medium. A sector with no run is a hole, and reads as zeros. */
export class Content {
  constructor(
    public size: number = 0,
    readonly sectors: (Run | undefined)[] = [],
  ) {}

  clone(): Content {
    return new Content(this.size, this.sectors.slice());
  }

  /** Fills `target`, which starts at `position`, from `start` to `end` in the file. Holes give zeros. */
  copyTo(target: Uint8Array, position: number, start: number = position, end: number = position + target.length): void {
    for (let from = start; from < end; ) {
      let sector = sectorAt(from);
      const run = this.sectors[sector];
      do sector++;
      while (sector * SECTOR_BYTES < end && this.sectors[sector] === run);
      const to = Math.min(sector * SECTOR_BYTES, end);
      if (run) run.bytes.copy(target, from - position, from - run.position, to - run.position);
      else target.fill(0, from - position, to - position);
      from = to;
    }
  }

  toBuffer(): Buffer {
    const bytes = Buffer.allocUnsafe(this.size);
    this.copyTo(bytes, 0);
    return bytes;
  }

  write(data: Uint8Array, position: number): void {
    const end = position + data.length;
    const first = sectorAt(position);
    const last = sectorsFor(end);
    const run = { position: first * SECTOR_BYTES, bytes: Buffer.allocUnsafe((last - first) * SECTOR_BYTES) };
    this.copyTo(run.bytes, run.position, run.position, position);
    run.bytes.set(data, position - run.position);
    this.copyTo(run.bytes, run.position, end);
    for (let sector = first; sector < last; sector++) this.sectors[sector] = run;
    this.size = Math.max(this.size, end);
  }

  /** Forgets whatever is stored past `size`, so that growing the file later shows zeros. */
  resize(size: number): void {
    const kept = sectorsFor(size);
    if (this.sectors.length > kept) this.sectors.length = kept;
    const last = this.sectors[sectorAt(size)];
    const tail = ZEROS.subarray(size % SECTOR_BYTES);
    if (last && tail.compare(last.bytes, size - last.position, size - last.position + tail.length) !== 0)
      this.write(tail, size);
    this.size = size;
  }
}

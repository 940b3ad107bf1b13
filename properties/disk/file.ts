import { Content, type Run, SECTOR_BYTES, sectorAt, sectorsFor } from "./content.js";

/** One version of one sector. Any version since the last sync may be the one that reached the medium. */
export interface SectorChange {
  readonly time: number;
  readonly sector: number;
  readonly run: Run | undefined;
}

export interface LengthChange {
  readonly time: number;
  readonly size: number;
  /** From a truncation, and not from a write past the end. */
  readonly isTruncation?: boolean;
}

/** A file: what reads see, what is safe on the medium, and the unsynced changes between the two. */
export class CachedFile {
  constructor(
    public cached: Content = new Content(),
    private durable: Content = new Content(),
    public sectorChanges: SectorChange[] = [],
    public lengthChanges: LengthChange[] = [],
  ) {}

  clone(): CachedFile {
    return new CachedFile(this.cached.clone(), this.durable.clone(), [...this.sectorChanges], [...this.lengthChanges]);
  }

  write(data: Uint8Array, position: number, time: number): void {
    const [oldSize, end] = [this.cached.size, position + data.length];
    this.cached.write(data, position);
    this.markDirty(sectorAt(position), sectorsFor(end), time);
    // A long append can be cut short on the medium, so one length on the way is a candidate too.
    const midway = sectorAt((Math.max(oldSize, position) + end) / 2) * SECTOR_BYTES;
    if (midway > oldSize && midway < end) this.lengthChanges.push({ time, size: midway });
    if (end > oldSize) this.lengthChanges.push({ time, size: end });
  }

  /** Makes only the written sectors durable, and the length that they need. Other unsynced changes stay unsynced. */
  writeThrough(data: Uint8Array, position: number): void {
    const end = position + data.length;
    const [first, last] = [sectorAt(position), sectorsFor(end)];
    this.cached.write(data, position);
    for (let sector = first; sector < last; sector++) this.durable.sectors[sector] = this.cached.sectors[sector];
    this.durable.size = Math.max(this.durable.size, end);
    if (this.sectorChanges.length + this.lengthChanges.length === 0) return;
    this.sectorChanges = this.sectorChanges.filter(({ sector }) => sector < first || sector >= last);
    this.lengthChanges = this.lengthChanges.map((change) => ({ ...change, size: Math.max(change.size, end) }));
  }

  truncate(size: number, time: number): void {
    const oldSize = this.cached.size;
    this.cached.resize(size);
    if (size < oldSize) this.markDirty(sectorAt(size), sectorsFor(oldSize), time);
    this.lengthChanges.push({ time, size, isTruncation: true });
  }

  sync(): void {
    for (const { sector, run } of this.sectorChanges) this.durable.sectors[sector] = run;
    this.durable.resize(this.cached.size);
    this.sectorChanges = [];
    this.lengthChanges = [];
  }

  /** A sync that began at `time`, and so covers none of the changes made while it ran. */
  syncUpTo(time: number): void {
    const isLater = (change: { time: number }): boolean => change.time > time;
    for (const change of this.sectorChanges) if (!isLater(change)) this.durable.sectors[change.sector] = change.run;
    this.durable.size = this.lengthChanges.findLast((change) => !isLater(change))?.size ?? this.durable.size;
    this.sectorChanges = this.sectorChanges.filter(isLater);
    this.lengthChanges = this.lengthChanges.filter(isLater);
    if (this.sectorChanges.length + this.lengthChanges.length === 0) this.sync();
  }

  /** As Linux does: the sectors count as clean, reads still see them, and no later sync writes those not `written`. */
  failSync(written: readonly SectorChange[]): void {
    for (const { sector, run } of written) this.durable.sectors[sector] = run;
    // A truncation changes metadata, so the next sync still applies it.
    this.sectorChanges = this.sectorChanges.filter(({ run }) => run === undefined);
  }

  /** `filler` gives the sector that shows where the file grew and the data was lost; by default, zeros. */
  losePower(survived: ReadonlySet<object>, filler: (sector: number) => Uint8Array | undefined): void {
    const { durable } = this;
    const oldSize = durable.size;
    for (const { sector, run } of this.sectorChanges) {
      const start = sector * SECTOR_BYTES;
      const junk = run && start + SECTOR_BYTES > oldSize ? filler(sector) : undefined;
      if (junk) durable.write(junk.subarray(Math.max(oldSize - start, 0)), Math.max(oldSize, start));
    }
    for (const change of this.sectorChanges) if (survived.has(change)) durable.sectors[change.sector] = change.run;
    durable.resize(this.lengthChanges.findLast((change) => survived.has(change))?.size ?? oldSize);
    this.cached = durable.clone();
    this.sectorChanges = [];
    this.lengthChanges = [];
  }

  private markDirty(first: number, last: number, time: number): void {
    for (let sector = first; sector < last; sector++) {
      this.sectorChanges.push({ time, sector, run: this.cached.sectors[sector] });
    }
  }
}

import type { DiskFile, OpenOptions } from "../../impl/files/disk.js";
import { SECTOR_BYTES, sectorAt } from "./content.js";
import { Draw } from "./draw.js";
import { DiskError } from "./errors.js";
import type { Fault, Operation } from "./faults.js";
import type { Call } from "./kernel.js";
import { PATTERNS, survivors } from "./survival.js";
import type { Volume } from "./volume.js";

/** What a handle needs of the process that opened it. */
export interface HandleOwner {
  readonly handles: Set<Handle>;
  submit<T>(call: Call<T>): Promise<T>;
}

const totalBytes = (buffers: readonly Uint8Array[]): number => buffers.reduce((sum, { length }) => sum + length, 0);
const drawFor = (fault: Fault): Draw => new Draw(fault.seed ?? 0);
/** At least one byte and, if there are several, not all. */
const shorten = (bytes: number, fault: Fault): number => (bytes > 1 ? 1 + drawFor(fault).below(bytes - 1) : bytes);

/**
 * An open file. Buffers are read or filled when a call takes effect, which exposes a caller that reuses one too early.
 */
export class Handle implements DiskFile {
  /**
   * The data given to `writeAhead`. The next write uses it in place of its own first bytes, as a real one may skip
   * them.
   */
  private ahead: Buffer | undefined;

  constructor(
    private readonly owner: HandleOwner,
    private readonly volume: Volume,
    readonly path: string,
    readonly inode: number,
    private readonly options: OpenOptions,
  ) {
    owner.handles.add(this);
    volume.opened.push(inode);
  }

  read(buffers: readonly Uint8Array[], position: number): Promise<number> {
    const asked = totalBytes(buffers);
    return this.submit({ kind: "read", path: this.path, position, bytes: asked }, (fault) => {
      const { cached } = this.volume.file(this.inode);
      const available = Math.max(Math.min(asked, cached.size - position), 0);
      const bytes = fault?.kind === "shortRead" ? shorten(available, fault) : available;
      const flippedBit = fault?.kind === "flippedRead" ? drawFor(fault).below(bytes * 8) : undefined;
      let done = 0;
      for (const buffer of buffers) {
        const part = buffer.length > bytes - done ? buffer.subarray(0, bytes - done) : buffer;
        cached.copyTo(part, position + done);
        if (flippedBit !== undefined) flipBit(part, flippedBit - done * 8);
        done += part.length;
      }
      return bytes;
    });
  }

  write(buffers: readonly Uint8Array[], position: number): Promise<number> {
    const { path, inode, volume, ahead } = this;
    this.ahead = undefined;
    const bytes = totalBytes(buffers);
    const writeThrough = this.options.writeThrough ?? false;
    const put = (target: Volume, length: number, isDurable = false): number => {
      if (this.options.mode === "read") throw new DiskError("EBADF", path);
      const data = !ahead && buffers[0]?.length === length ? buffers[0] : Buffer.concat(buffers, length);
      ahead?.copy(data);
      return target.write(inode, path, data, position, isDurable);
    };
    const perform = (fault: Fault | undefined): number => {
      if (fault?.kind === "failedWrite") {
        put(volume, drawFor(fault).among([0, shorten(bytes, fault), bytes]));
        throw new DiskError("EIO", path);
      }
      if (fault?.kind === "failedSync") {
        put(volume, bytes);
        this.failSync(fault);
      }
      return put(volume, fault?.kind === "shortWrite" ? shorten(bytes, fault) : bytes, writeThrough);
    };
    const land = (target: Volume, cut?: Draw): number => {
      const end = cut?.chance(1 / 2) ? sectorAt(position + cut.below(bytes)) * SECTOR_BYTES : position + bytes;
      return put(target, Math.max(end - position, 0));
    };
    return this.submit({ kind: "write", path, position, bytes, writeThrough }, perform, land);
  }

  writeAhead(buffers: readonly Uint8Array[], position: number): void {
    if (!this.owner.handles.has(this)) return;
    const data = Buffer.concat(buffers);
    this.ahead?.copy(data);
    this.ahead = data;
    try {
      this.volume.write(this.inode, this.path, data, position, false);
    } catch {
      // The `write` that follows will report the error.
    }
  }

  sync(): Promise<void> {
    return this.submit({ kind: "sync", path: this.path }, (fault) => {
      if (fault?.kind === "failedSync") this.failSync(fault);
      this.volume.file(this.inode).sync();
    });
  }

  truncate(bytes: number): Promise<void> {
    this.ahead = undefined;
    const cut = (volume: Volume): void => {
      if (this.options.mode === "read") throw new DiskError("EINVAL", this.path);
      volume.truncate(this.inode, bytes);
    };
    return this.submit({ kind: "truncate", path: this.path, bytes }, () => cut(this.volume), cut);
  }

  size(): Promise<number> {
    return this.submit({ kind: "size", path: this.path }, () => this.volume.file(this.inode).cached.size);
  }

  close(): Promise<void> {
    return this.submit({ kind: "close", path: this.path }, () => this.release());
  }

  release(): void {
    this.owner.handles.delete(this);
    this.volume.opened.splice(this.volume.opened.indexOf(this.inode), 1);
  }

  private failSync(fault: Fault): never {
    const [file, draw] = [this.volume.file(this.inode), drawFor(fault)];
    file.failSync(fault.seed && draw.chance(1 / 2) ? survivors(file.sectorChanges, draw.among(PATTERNS), draw) : []);
    throw new DiskError("EIO", this.path);
  }

  private submit<T>(operation: Operation, perform: Call<T>["perform"], land?: Call<T>["land"]): Promise<T> {
    const isOpen = (): boolean => this.owner.handles.has(this);
    return this.owner.submit({
      operation,
      perform: (fault) => {
        if (!isOpen()) throw new DiskError("EBADF", this.path);
        return perform(fault);
      },
      land: land && ((volume, cut) => isOpen() && land(volume, cut)),
    });
  }
}

/** Does nothing if the bit lies outside `bytes`. */
export function flipBit(bytes: Uint8Array, bit: number): void {
  const at = Math.floor(bit / 8);
  const byte = bytes[at];
  if (byte !== undefined) bytes[at] = byte ^ (1 << (bit % 8));
}

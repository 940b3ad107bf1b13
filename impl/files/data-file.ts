import { asQueueError, assume, codeOf, ignore } from "../errors.js";
import type { FileName } from "../format/names.js";
import type { Chunk } from "./chunks.js";
import type { Directory, Member } from "./directory.js";
import type { DiskFile } from "./disk.js";
import type { Sighting } from "./ownership.js";
import { Staged } from "./staged.js";
import { after, before, readFully, writeFully, zeros } from "./transfer.js";

/** An append-only file. Bytes are staged in RAM and written later, and can be read as soon as they are staged. */
export class DataFile implements Member {
  /** The length of the content, pending bytes included. */
  bytes = 0;
  writtenBytes = 0;
  /** The length on disk once all is written. Padding makes it more than `bytes`. */
  sizeBytes = 0;
  created = false;
  discarded = false;
  protected readonly staged = new Staged();
  private handle: Promise<DiskFile> | undefined;
  /** What `handle` has resolved to. */
  private opened: DiskFile | undefined;
  private sighting: Sighting | undefined;
  /** The file on disk is known to be at least this long. */
  private onDiskBytes = 0;
  private closing: Promise<void> | undefined;
  private users = 0;
  private onIdle: (() => void)[] = [];

  constructor(
    protected readonly directory: Directory,
    readonly name: FileName,
    /** The length of an existing file. Omitted for a new one. */
    bytes?: number,
  ) {
    directory.files.set(name.number, this);
    if (bytes === undefined) return;
    this.created = true;
    this.found(bytes);
  }

  get busy(): boolean {
    return this.users > 0;
  }

  get pendingBytes(): number {
    return this.bytes - this.writtenBytes;
  }

  /** Sets the content length and the size on disk of an existing file. */
  found(bytes: number, sizeBytes: number = bytes): void {
    this.bytes = bytes;
    this.writtenBytes = bytes;
    this.resize(sizeBytes);
  }

  /** Records that a spare of this length was renamed over the file. */
  replacedBy(bytes: number): void {
    this.sighting = undefined;
    this.extendedTo(bytes);
  }

  /** Throws if a log is no longer at its path with all that was written to it. */
  requireWhole(): void {
    this.directory.requireOwned(this.watched, this.writtenBytes);
  }

  stage(chunk: Chunk, start: number, end: number): void {
    this.bytes += end - start;
    this.directory.pendingBytes += end - start;
    if (this.bytes > this.sizeBytes) this.resize(this.bytes);
    this.staged.add(chunk, start, end, this.bytes);
  }

  /** Writes the staged bytes, then as much zero padding as fits. After a failure, all of them are still pending. */
  async writePending(paddingBytes = 0): Promise<void> {
    const { directory, bytes, writtenBytes } = this;
    const { buffers } = this.staged;
    if (paddingBytes > 0) buffers.push(...zeros(paddingBytes));
    // Avoids `use`, because V8 recompiles a closure this large after each full garbage collection.
    try {
      const handle = this.acquire() ?? (await (this.handle as Promise<DiskFile>));
      const reachesEnd = bytes + paddingBytes >= this.onDiskBytes;
      directory.requireWritable(this.watched, writtenBytes, reachesEnd);
      this.extendedTo(writtenBytes + (await writeFully(handle, buffers, writtenBytes, bytes - writtenBytes)));
      // If the log was emptied since that check, the write has restored its length, but not its first header.
      const isHollow = reachesEnd && this.watched !== undefined && (await handle.beginsWithZeros?.());
      if (isHollow) throw directory.failures.wasCut(directory.pathOf(this.name));
      if (this.watched !== undefined) directory.requireIntact(this.watched, this.onDiskBytes);
      this.retire(bytes);
    } finally {
      this.endUse();
    }
  }

  /** Starts writing the staged bytes early. They must not change, and `writePending` or `cutPadding` must follow. */
  writeAhead(): void {
    const { opened, writtenBytes } = this;
    if (opened?.writeAhead === undefined) return;
    this.directory.requireWritable(this.sighting, writtenBytes, this.bytes >= this.onDiskBytes);
    opened.writeAhead(this.staged.buffers, writtenBytes);
  }

  /** Like `writePending`, but on a full disk it truncates the partial write, to leave the space for smaller ones. */
  writeOrGiveBack(): Promise<void> {
    return this.writePending().catch(async (error) => {
      if (this.created && asQueueError(error).code === "FULL") {
        await this.use((handle) => handle.truncate(this.writtenBytes)).catch(ignore);
        this.directory.releases++;
      }
      throw error;
    });
  }

  /** Cuts the content to `bytes`, which must be written already. The rest stays on disk until `cutPadding`. */
  shorten(bytes: number): void {
    this.retire(this.bytes);
    this.bytes = bytes;
    this.writtenBytes = bytes;
  }

  /** Durably cuts off whatever follows the content. */
  cutPadding(): Promise<void> {
    const { writtenBytes } = this;
    return this.use(async (handle) => {
      // Otherwise the cut could fill an emptied file with zeros.
      this.requireWhole();
      this.onDiskBytes = 0;
      assume(this.writtenBytes <= writtenBytes, "a file is not cut below what was written to it");
      await handle.truncate(writtenBytes);
      await handle.sync();
      this.resize(this.bytes);
    });
  }

  /** Fills `buffers` with one read at most. Gives the bytes found: too few if the file is cut short or gone. */
  async read(buffers: readonly Uint8Array[], offset: number): Promise<number> {
    const onDisk = Math.max(0, this.writtenBytes - offset);
    const copied = this.pendingBytes > 0 ? this.staged.copyTo(after(buffers, onDisk), offset + onDisk) : 0;
    if (onDisk === 0) return copied;
    try {
      const found = await this.use((handle) => readFully(handle, before(buffers, onDisk), offset));
      return found < onDisk ? found : found + copied;
    } catch (error) {
      if (codeOf(error) === "ENOENT") return 0;
      throw error;
    }
  }

  /** Runs `action` on the file's handle, which stays open meanwhile. The first use creates a new file. */
  async use<T>(action: (handle: DiskFile) => Promise<T>): Promise<T> {
    try {
      return await action(this.acquire() ?? (await (this.handle as Promise<DiskFile>)));
    } finally {
      this.endUse();
    }
  }

  async idle(): Promise<void> {
    while (this.busy) await new Promise<void>((resolve) => this.onIdle.push(resolve));
  }

  async closeHandle(): Promise<void> {
    const { handle } = this;
    this.handle = undefined;
    this.opened = undefined;
    // A failed close loses nothing: whatever must be durable was synced before.
    this.closing = handle?.then((file) => file.close()).catch(ignore) ?? this.closing;
    await this.closing;
  }

  /** Takes a deleted file out of the directory's totals. */
  forget(): void {
    this.retire(this.bytes);
    this.resize(0);
  }

  /** Only logs are checked to be in place, since only their writes confirm anything. */
  private get watched(): Sighting | undefined {
    return this.name.kind === "log" && !this.discarded ? this.sighting : undefined;
  }

  /** Keeps the handle open until `endUse`. Gives `undefined` while it is still opening. */
  private acquire(): DiskFile | undefined {
    this.users++;
    this.directory.touch(this);
    this.handle ??= this.open();
    return this.opened;
  }

  private endUse(): void {
    if (--this.users === 0 && this.onIdle.length > 0) for (const resolve of this.onIdle.splice(0)) resolve();
  }

  private async open(): Promise<DiskFile> {
    const { directory, name, closing } = this;
    this.closing = undefined;
    // The previous handle's early writes must end first, or they could land after a truncation.
    if (closing !== undefined) await closing;
    const opening = directory.open(name, {
      mode: this.created ? "update" : "create",
      writeThrough: name.kind === "log",
      isSoleWriter: true,
    });
    const handle = await opening.catch((error) => {
      this.handle = undefined;
      throw error;
    });
    if (this.handle !== undefined) this.opened = handle;
    this.created = true;
    const sighting = directory.sight(name, handle);
    // The file must still be the one that was first opened.
    this.sighting = sighting && { ...sighting, identity: this.sighting?.identity ?? sighting.identity };
    return handle;
  }

  /** Records that the file on disk is at least this long. */
  private extendedTo(bytes: number): void {
    this.onDiskBytes = Math.max(this.onDiskBytes, bytes);
    if (bytes > this.sizeBytes) this.resize(bytes);
  }

  private resize(sizeBytes: number): void {
    this.directory.diskBytes += sizeBytes - this.sizeBytes;
    this.sizeBytes = sizeBytes;
  }

  private retire(writtenBytes: number): void {
    this.directory.pendingBytes -= writtenBytes - this.writtenBytes;
    this.writtenBytes = writtenBytes;
    this.staged.dropBefore(writtenBytes);
  }
}

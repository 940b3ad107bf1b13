/**
 * Everything the engine asks of the outside world. Failures reject with an error whose `code` is the
 * POSIX name (`ENOSPC`, `ENOENT`, `EIO`, ...). Nothing is durable until the call that says so resolves.
 */
export interface Disk {
  open(path: string, options: OpenOptions): Promise<DiskFile>;
  /** Replaces `to` atomically. Durable after `syncDirectory`. */
  rename(from: string, to: string): Promise<void>;
  /** Durable after `syncDirectory`. */
  remove(path: string): Promise<void>;
  list(directory: string): Promise<string[]>;
  /** Creates missing ancestors too. Gives the topmost directory created, if any. */
  makeDirectory(path: string): Promise<string | undefined>;
  syncDirectory(path: string): Promise<void>;
  /** Creates the file if need be. Gives `undefined` if anyone holds its lock, perhaps after a short wait. A lock dies with its process. */
  lock(path: string, options?: LockOptions): Promise<DiskLock | undefined>;
  /**
   * An identity, such as device and inode, for what is at `path`; `undefined` if nothing is, or if the file is shorter
   * than `leastBytes`. Without this method, a queue cannot notice that its files were deleted, cut or replaced.
   */
  identify?(path: string, leastBytes?: number): string | undefined;
  /**
   * Saves calls to `identify`. The value must change if the path leads to another directory, or if a name in it is
   * added, removed or replaced. `undefined` is always allowed.
   */
  versionOf?(directory: string): string | undefined;
  /** Calls back after the pending promise callbacks have run, as `setImmediate` does. */
  defer(callback: () => void): void;
  /** Calls back after a delay. Gives a function that cancels the call. */
  after(delayMs: number, callback: () => void, options?: TimerOptions): () => void;
  /** Milliseconds on the clock of `after`. */
  now(): number;
  /** Whole milliseconds since the epoch, which may jump either way. Default: `Date.now()`. */
  wallClock?(): number;
  /** An unsigned 32-bit integer that publishers cannot guess. */
  random(): number;
}

export interface LockOptions {
  /** The caller only wants to know whether the lock is held, and may not be allowed to write. */
  readonly isProbe?: boolean;
}

export interface TimerOptions {
  /** Whether the process waits for the timer before it exits. Default true. */
  readonly keepsAlive?: boolean;
}

export interface OpenOptions {
  /** `read` and `update` need the file to exist; `create` makes it, or empties one that does. */
  readonly mode: "read" | "update" | "create";
  /** Each write is durable, with the file's new length, by the time that it resolves. */
  readonly writeThrough?: boolean;
  /** A hint: while this handle is open, the file is changed only through it, by one call at a time. */
  readonly isSoleWriter?: boolean;
}

/** Where it can, the engine ends a durable write at a multiple of this. */
export const PAGE_BYTES = 4096;

export interface DiskFile {
  /** Fills `buffers` in order. Gives the bytes read: possibly too few, and 0 only at the end of the file. */
  read(buffers: readonly Uint8Array[], position: number): Promise<number>;
  /** Gives the bytes written: possibly too few, but at least one. */
  write(buffers: readonly Uint8Array[], position: number): Promise<number>;
  /**
   * A hint: the next `write` is at this position and begins with these bytes, unless the file is cut or closed first.
   * Any of them may reach the disk meanwhile.
   */
  writeAhead?(buffers: readonly Uint8Array[], position: number): void;
  /** Makes the content and the length durable, but not the name. */
  sync(): Promise<void>;
  truncate(bytes: number): Promise<void>;
  size(): Promise<number>;
  /** A cheaper length check than `Disk.identify`. True only if the file is at least that long; false means unknown. */
  surelyHolds?(leastBytes: number): boolean;
  /** Without it, a queue cannot notice that a log was emptied just before a write made it longer. */
  beginsWithZeros?(): boolean | Promise<boolean>;
  close(): Promise<void>;
}

export interface DiskLock {
  release(): Promise<void>;
}

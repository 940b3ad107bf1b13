import { dirname, join } from "node:path";
import { QueueError } from "../errors.js";
import { LOCK_NAME } from "../format/names.js";
import type { Disk, DiskFile, DiskLock } from "./disk.js";
import type { Failures } from "./failures.js";

/** The identity of the file at a path, taken when the file was opened. */
export interface Sighting {
  readonly path: string;
  readonly identity: string | undefined;
  readonly file: DiskFile | undefined;
  /** The directory's version when that identity was last checked. */
  seenUnder: string | undefined;
}

/**
 * The lock on a queue's directory. A lock keeps others out only while its file is at its path, and a descriptor goes on
 * working after its file is deleted. So the owner checks the paths before it writes and before it confirms.
 */
export class Ownership {
  private readonly lockFile: Sighting;
  private readonly directory: Sighting;
  private version: string | undefined;

  private constructor(
    private readonly disk: Disk,
    path: string,
    private readonly lock: DiskLock,
    private readonly failures: Failures,
  ) {
    this.directory = this.sight(path);
    this.lockFile = this.sight(join(path, LOCK_NAME));
  }

  static async take(disk: Disk, path: string, failures: Failures): Promise<Ownership> {
    const lock = await disk.lock(join(path, LOCK_NAME));
    if (lock !== undefined) return new Ownership(disk, path, lock, failures);
    throw new QueueError("LOCKED", `The queue in ${path} is open already, here or in another process. Close it first.`);
  }

  sight(path: string, file?: DiskFile): Sighting {
    return { path, identity: this.disk.identify?.(path), file, seenUnder: undefined };
  }

  /** Checks the lock file. If that is still at its path, so is the directory. */
  requireDirectory(): void {
    this.version = this.disk.versionOf?.(this.directory.path);
    this.requireInPlace(this.lockFile);
  }

  /** Call soon after `requireDirectory`. If the file is closed, a new one that reuses its inode number passes for it. */
  requireInPlace(sighting: Sighting, leastBytes = 0): void {
    const { disk, version } = this;
    const { path, identity, file } = sighting;
    const hasItsName = version !== undefined && sighting.seenUnder === version;
    if (disk.identify === undefined || (hasItsName && (leastBytes === 0 || file?.surelyHolds?.(leastBytes)))) return;
    if (identity !== undefined && disk.identify(path, leastBytes) === identity) {
      sighting.seenUnder = version;
      return;
    }
    const isCut = identity !== undefined && disk.identify(path) === identity;
    throw isCut ? this.failures.wasCut(path) : this.displaced(path);
  }

  requirePresent(path: string): void {
    if (this.disk.identify !== undefined && this.disk.identify(path) === undefined) throw this.displaced(path);
  }

  release(): Promise<void> {
    return this.lock.release();
  }

  private displaced(path: string): QueueError {
    const isInPlace = this.sight(dirname(path)).identity === this.directory.identity;
    const culprit = this.sight(isInPlace ? path : dirname(path));
    const what = culprit.identity === undefined ? "was deleted or moved, or is out of reach," : "was replaced";
    return this.failures.stopConfirming(`${culprit.path} ${what} while the queue was open`);
  }
}

import { Draw } from "../../disk/draw.js";
import { Feed } from "../../disk/recorded/feed.js";
import { differences } from "../../disk/recorded/image.js";
import { type Replica, shown } from "../../disk/recorded/replica.js";
import { parseLog } from "../../disk/recorded/strace-log.js";
import type { Site } from "../../trace/generate/target-faults.js";
import type { Entry } from "./session.js";
import { Sites, shapeOf } from "./sites.js";

/** The disk as one system call left it. */
export interface Snapshot {
  readonly replica: Replica;
  /** Such as "the sync of `log`". */
  readonly after: string;
}

/** A place at which a crash can strike: after a system call, or as one of the queue's calls returns. */
export interface Point {
  readonly snapshot: Snapshot;
  /** How many of `Recorder.entries` come before it. */
  readonly seen: number;
  /** How many of `Recorder.changes` come before it. */
  readonly changes: number;
  /**
   * A key that groups similar points: the last changes, and what is unsynced. Points with a rare key are tried first.
   */
  readonly shape: string;
  readonly followsFault: boolean;
  /** One of the queue's calls has just returned. */
  readonly isReturn: boolean;
}

/** Past this many points of one shape, snapshots are kept with a falling probability. */
const SNAPSHOTS = 60;
const RETURNS_AFTER_NAME = 3;

/** Merges a run's entries with its system calls, and keeps each point at which it could have crashed. */
export class Recorder {
  /** In the order of the log, each with the time of the replica. */
  readonly entries: (Entry & { readonly time: number })[] = [];
  /** The system calls that changed the disk, each after `seen` entries. */
  readonly changes: { readonly text: string; readonly seen: number; readonly time: number }[] = [];
  readonly points: Point[] = [];
  /** Describes a change that the target made with no system call, if there was one. */
  unseen: string | undefined;
  /** The replica differs from the real directory because of a race or a kill, so another run may match. */
  hasDiverged = false;
  failedSyncs = 0;
  failedWrites = 0;
  /** By their shapes. */
  readonly sites: Map<string, Site> = new Map();
  /** Files that the target can change through a memory map. One that it never syncs is scratch, and is not checked. */
  readonly mapped: Set<number> = new Set();
  readonly #draw = new Draw(0);
  readonly #alike = new Map<string, number>();

  constructor(
    readonly replica: Replica,
    private readonly root: string,
    /**
     * For the `creation` waiver: no crash is tried until the next open returns, and everything then counts as synced.
     */
    private isCreating = false,
  ) {}

  /**
   * Takes the log of a process that has ended or closed its queue, and the entries made meanwhile. With `cutAt`, the
   * run is over at that mark, and the rest of the log only serves to compare the directories.
   */
  add(log: string, entries: readonly Entry[], wasKilled: boolean, cutAt?: Entry): void {
    const { replica } = this;
    const unplaced = new Map(entries.map((entry, index) => [entry.mark ?? index, entry]));
    const place = (entry: Entry) => this.entries.push({ ...entry, time: replica.volume.time });
    let [last, shapes, isOver] = ["the start", [""], false];
    const sites = new Sites(this.sites);
    // Counts returns since a file was created, renamed or deleted. The first few get shapes of their own, since later
    // upkeep may repair what this upkeep broke.
    let sinceName = 0;
    let snapshot: Snapshot | undefined;
    const addPoint = (returned: string, isNeeded = false): void => {
      const shape = `${shapes} ${returned} ${Object.values(replica.unsynced)} ${Math.min(sinceName, RETURNS_AFTER_NAME)}`;
      if (returned === "publish" || returned === "ack") sinceName++;
      const alike = (this.#alike.get(shape) ?? 0) + 1;
      this.#alike.set(shape, alike);
      if (!snapshot && !isNeeded && !this.#draw.chance(SNAPSHOTS / alike)) return;
      snapshot ??= { replica: replica.clone(), after: last };
      const followsFault = this.failedSyncs + feed.failedSyncs + this.failedWrites + feed.failedWrites > 0;
      this.points.push({
        snapshot,
        seen: this.entries.length,
        changes: this.changes.length,
        shape,
        followsFault,
        isReturn: returned !== "",
      });
    };
    const feed: Feed = new Feed(replica, this.root, {
      onPoint: (after) => {
        [last, snapshot] = [after, undefined];
        if (/^the (rename|deletion|creation)/.test(after)) sinceName = 0;
        shapes = [...shapes.slice(-1), shapeOf(after)];
        if (isOver) return;
        sites.onChange(shapeOf(after));
        this.changes.push({ text: after.replace(/^the /, ""), seen: this.entries.length, time: replica.volume.time });
        if (!this.isCreating) addPoint("");
      },
      onCall: (call, path) => isOver || this.isCreating || sites.onCall(call, path),
      onMark: (word, thread) => {
        const entry = unplaced.get(word);
        if (!entry || isOver) return;
        isOver = entry === cutAt;
        unplaced.delete(word);
        if (!isOver) place(entry);
        sites.onMark(entry, thread);
        if (this.isCreating && entry.call === "open" && word.startsWith("end")) {
          replica.syncAll(replica.volume.time);
          [this.isCreating, snapshot] = [false, undefined];
        }
        if (isOver || word.startsWith("end")) addPoint(isOver ? "" : `${entry.call}`, isOver);
      },
    });
    feed.play(parseLog(log));
    if (!isOver) {
      for (const entry of unplaced.values()) place(entry);
      addPoint("", true);
    }
    this.failedSyncs += feed.failedSyncs;
    this.failedWrites += feed.failedWrites;
    this.#compare(feed, wasKilled);
  }

  #compare({ mapped, synced, hasRace }: Feed, wasKilled: boolean): void {
    const { replica } = this;
    for (const inode of mapped) this.mapped.add(inode);
    const stored = replica.entries().find(({ inode }) => mapped.has(inode) && synced.has(inode));
    const [differing] = differences(replica, this.root).filter((path) => !this.mapped.has(replica.inodeAt(path) ?? -1));
    if (stored) this.unseen = `${shown(stored.path)} is written through a shared memory map`;
    else if (differing === undefined) return;
    // A call that a kill cut off may have had its effect, and two at once may have had theirs in the other order.
    else if (wasKilled || hasRace) this.hasDiverged = true;
    else this.unseen = `${shown(differing)} is not as the recorded system calls left it`;
  }
}

import { asQueueError, ignore } from "../../errors.js";
import type { Move } from "../blocks/run.js";
import { SMALL_QUEUE_BYTES } from "../layout.js";
import type { Paging } from "../paging.js";
import type { Recovered } from "../recovered.js";
import type { Usage } from "../usage.js";
import { moveInto } from "./move.js";
import type { Survivors, Thrift } from "./reclaimer.js";
import { isNearDiskBound, isWasteful, wastedBytes } from "./waste.js";

/**
 * How much waste each kind of pass tolerates. In the background, most sparse files are about to be emptied anyway; a
 * flush must meet the disk promise; an idle queue has time; and a full disk needs every byte.
 */
export const THRIFT = {
  background: { tolerance: 3, keepsSlack: true, endsSparseAtBytes: Number.POSITIVE_INFINITY },
  flush: { tolerance: 0.5, keepsSlack: true, endsSparseAtBytes: Number.POSITIVE_INFINITY },
  idle: { tolerance: 0, keepsSlack: false, endsSparseAtBytes: SMALL_QUEUE_BYTES },
  full: { tolerance: 0, keepsSlack: false, endsSparseAtBytes: 0 },
} as const satisfies Record<string, Thrift>;

export type Occasion = "background" | "flush" | "full";

/** Runs upkeep passes, which free disk space and finish the writes that no caller waits for. */
export class Tidier {
  /** The end of the last queued pass; never rejects. Passes run one at a time, since each moves and deletes files. */
  passes: Promise<void> = Promise.resolve();
  /** Set while `compactBacklog` has work left, as after an open on a full disk. */
  isBacklogSparse = false;
  private unfinished = 0;
  private readonly waiting: { [occasion in Occasion]?: Promise<void> | undefined } = {};

  constructor(
    private readonly parts: Recovered,
    private readonly usage: Usage,
    private readonly paging: Paging,
  ) {}

  get survivors(): Survivors {
    const { liveness } = this.parts;
    return {
      passedId: liveness.headId,
      isLive: (id, file) => liveness.find(id)?.block?.file === file,
      moved: (id, block) => liveness.find(id)?.moveTo(block),
    };
  }

  /** Callers share a pass that has not started yet. */
  reclaim(occasion: Occasion): Promise<void> {
    const { directory, spares, journal } = this.parts;
    if (this.unfinished === 0) this.forgetPassed();
    if (occasion !== "full" && this.hasNothingToDo) return directory.mostlySettled();
    this.waiting[occasion] ??= this.pass(() => {
      this.waiting[occasion] = undefined;
      if (this.isShort || journal.isCramped) spares.dropAll();
      return this.tidy(THRIFT[this.isShort && occasion === "flush" ? "full" : occasion]);
    });
    return this.waiting[occasion];
  }

  /**
   * Compacts files that were sparse at the open, though their messages are in the lanes. No call may use the lanes
   * meanwhile. `moveLanes` must move the runs that are outside delta. Gives whether it finished with any file.
   */
  compactBacklog(mostFiles: number, moveLanes: (move: Move) => void): Promise<boolean> {
    const { liveness, delta, reclaimer, segments } = this.parts;
    return this.pass(async () => {
      this.beginMoves();
      const held = this.survivors;
      const survivors: Survivors = {
        passedId: liveness.reachedId,
        isLive: (id, file) => (id < liveness.headId ? held.isLive(id, file) : !liveness.goneAtOpen.has(id)),
        moved: held.moved,
        prepareMove: async (blocks) => {
          const moveDelta = await delta.prepareMove(blocks[0]?.firstId as number, blocks.at(-1)?.endId as number);
          return () => {
            const move = moveInto(blocks);
            moveDelta(move);
            moveLanes(move);
          };
        },
      };
      const sparse = segments.below(liveness.reachedId).filter((file) => wastedBytes(file) > 0);
      await reclaimer.reclaim(segments, survivors, { ...THRIFT.flush, mostFiles });
      const backlog = segments.below(liveness.reachedId).filter(({ endId }) => endId > liveness.headId);
      this.isBacklogSparse = isWasteful(backlog, segments, THRIFT.flush.tolerance);
      return sparse.some((file) => file.discarded || file.damaged);
    });
  }

  pass<T>(work: () => Promise<T>): Promise<T> {
    this.unfinished++;
    const pass = this.passes
      .then(work)
      .catch((error) => {
        throw asQueueError(error);
      })
      .finally(() => this.unfinished--);
    this.passes = pass.then(ignore, ignore);
    return pass;
  }

  /** Releases the disk space and buffers that only a busy queue needs, and closes the journal. */
  rest(): Promise<void> {
    const { log, segments, journal, directory, indexPool } = this.parts;
    return this.pass(async () => {
      if (directory.failures.fatal === undefined) {
        if (log.isQuiet) await log.end.trim();
        await this.tidy(THRIFT.idle);
        if (journal.isWide && segments.bytes <= SMALL_QUEUE_BYTES) await journal.setWide(false);
      }
      indexPool.trim(false);
      await journal.closeHandle();
    });
  }

  private async tidy(thrift: Thrift): Promise<void> {
    const { catalog, reclaimer, segments, log, spill, journal, directory } = this.parts;
    this.beginMoves();
    const { survivors } = this;
    await reclaimer.reclaim(spill.shelf, survivors, { ...thrift, endsSparseAtBytes: 0 });
    await reclaimer.reclaim(segments, survivors, thrift);
    await this.giveBackSlack(thrift);
    await this.paging.finishWriting();
    await catalog.listFinished(log.confirmedBelow);
    if (journal.hasNewListing) await journal.commit();
    await directory.mostlySettled();
  }

  /** Frees spares and the unused tail of a reused log, unless `keepsSlack` is set and the disk promise allows them. */
  async giveBackSlack({ keepsSlack }: Thrift): Promise<void> {
    const { spares, log, directory } = this.parts;
    const isOver = (): boolean => !keepsSlack || this.isNearBound;
    if (!isOver()) return;
    await directory.settled();
    while (!spares.isEmpty && isOver()) {
      spares.dropOne();
      await directory.settled();
    }
    if (log.isQuiet && log.end.hasLongTail && isOver() && directory.failures.fatal === undefined) await log.end.trim();
  }

  private get isShort(): boolean {
    const { log, spill, indexOutput } = this.parts;
    return log.isShortOfRoom || (spill.output.stalled ?? indexOutput.stalled) !== undefined;
  }

  private get isNearBound(): boolean {
    return isNearDiskBound(this.usage.diskBytes, this.parts.segments, this.parts.liveness.reachedId);
  }

  /** Makes sure that no listed index points into a file that may move, and that no passed file counts old bytes. */
  private beginMoves(): void {
    const { segments, liveness } = this.parts;
    this.forgetPassed();
    for (const file of segments.below(liveness.headId)) file.measuredBytes = undefined;
  }

  private forgetPassed(): void {
    this.parts.catalog.dropReached();
    this.parts.liveness.forgetPassedGaps();
  }

  /** Most flushes of a busy queue have nothing to tidy, and a pass would cost more than the flush's own write. */
  private get hasNothingToDo(): boolean {
    const { catalog, reclaimer, segments, spill, indexOutput, journal, liveness } = this.parts;
    if (this.unfinished > 0 || this.isShort || journal.isCramped) return false;
    const hasPassedFile = spill.shelf.files.length > 0 || (segments.files[0]?.endId ?? 0) <= liveness.headId;
    const hasWrites = !indexOutput.isIdle || !spill.output.isIdle || catalog.hasFinished || journal.hasNewListing;
    return !hasPassedFile && !hasWrites && !reclaimer.hasUnfreed && !this.isNearBound;
  }
}

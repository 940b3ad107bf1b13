import { asQueueError, ignore } from "../errors.js";
import type { Parts } from "./engine.js";
import { isScratch } from "../format/names.js";
import type { Liveness } from "../store/reclaiming/reclaimer.js";

// Half of the 100 ms that is promised for acks.
const DELAY_MS = 50;
const RETRY_MS = 100;

/**
 * The waste that a pass lets be, in files' worth. In the background most sparse files are about to die
 * anyway; a flush must meet the disk promise; and a full disk wants every byte.
 */
export const TOLERANCE = { background: 3, flush: 0.5, full: 0 } as const;
type Occasion = keyof typeof TOLERANCE;

/** The work that no one call owns: making acks durable, finishing writes, and giving disk back. */
export class Upkeep {
  private cancelTimer: (() => void) | undefined;
  private cancelRetry: (() => void) | undefined;
  private passes: Promise<void> = Promise.resolve();
  private backgroundPassWaits = false;
  private isFailing = false;
  private stopped = true;
  private nextIdAtTimer = 0;

  constructor(private readonly parts: Parts) {}

  start(): void {
    this.stopped = false;
  }

  acked(): void {
    if (this.cancelTimer === undefined && (this.parts.ledger.changed || this.parts.spill.files.length > 0))
      this.schedule();
  }

  schedule(): void {
    if (this.cancelTimer !== undefined || this.stopped) return;
    this.cancelTimer = this.parts.settings.disk.after(DELAY_MS, () => {
      this.cancelTimer = undefined;
      // Apart from the pass, which may be behind a long compaction.
      this.commitAcks();
      this.trimIfIdle();
      if (this.backgroundPassWaits) return;
      this.backgroundPassWaits = true;
      void this.backgroundPass();
    });
  }

  async flush(): Promise<void> {
    const { log, journal, reader, health } = this.parts;
    this.disarm();
    const [confirming] = await Promise.allSettled([log.inFlight, journal.commit()]);
    await this.pass(this.isStalled ? "full" : "flush");
    await this.retryLog();
    await reader.ahead.idle();
    this.parts.trimMemory();
    if (confirming.status === "rejected") throw confirming.reason;
    health.check();
  }

  async finishPaging(): Promise<void> {
    const { spill, indexOutput } = this.parts;
    await Promise.all([spill.drain(), indexOutput.drain()]);
    this.parts.trimMemory();
    if (spill.output.stalled !== undefined) throw spill.output.stalled;
  }

  /** Does all that might let a refused publish of `count` messages through. Never rejects. */
  async makeRoom(count: number): Promise<void> {
    const { ledger, log } = this.parts;
    await log.inFlight?.catch(ignore);
    await this.reclaimAll();
    await this.retryLog();
    if (ledger.nextId + count > ledger.reservedBelow) await this.reserveIds(count).catch(ignore);
  }

  /** Never rejects: whoever asks is about to find out whether it helped. */
  reclaimAll(): Promise<void> {
    return this.pass("full").catch(ignore);
  }

  async reserveIds(count: number): Promise<void> {
    const reserved = this.parts.ledger.reserve(count);
    await this.parts.journal.commit();
    reserved();
  }

  reserveIdsAhead(): void {
    this.reserveIds(0).catch((error) => this.parts.health.report(error));
  }

  async close(): Promise<void> {
    const { log, ledger, journal, health } = this.parts;
    this.stopped = true;
    const [flushed] = await Promise.allSettled([this.flush()]);
    try {
      if (health.fatal !== undefined) throw health.fatal;
      await log.finishOpenFile();
      ledger.release();
      await journal.checkpoint();
    } finally {
      await this.abandon();
    }
    if (flushed.status === "rejected") throw flushed.reason;
  }

  /** Deletes what only this process could use, and lets go of every file. */
  async abandon(): Promise<void> {
    const { directory, journal, spill, indexOutput, reader } = this.parts;
    this.stopped = true;
    this.disarm();
    this.cancelRetry?.();
    await this.passes;
    for (const file of directory.files.values()) {
      if (isScratch(file.name) || (file.name.kind === "index" && !journal.lists(file.name))) directory.discard(file);
    }
    await Promise.all([spill.output.drain(), indexOutput.drain(), reader.ahead.idle()]);
    await Promise.all([journal.close(), directory.close()]);
  }

  private get isStalled(): boolean {
    const { log, spill, indexOutput } = this.parts;
    return (log.stalled ?? spill.output.stalled ?? indexOutput.stalled) !== undefined;
  }

  /** The publishes in question were rejected already, so failing again is news to no one. */
  private async retryLog(): Promise<void> {
    const { log, health } = this.parts;
    if (log.stalled !== undefined && health.fatal === undefined) await log.confirm().catch(ignore);
  }

  /** Slowly and apart from the passes, so that a shortage that lasts does not keep the disk busy. */
  private retryLater(): void {
    if (this.cancelRetry !== undefined || this.stopped) return;
    this.cancelRetry = this.parts.settings.disk.after(RETRY_MS, () => {
      this.cancelRetry = undefined;
      this.commitAcks();
    });
  }

  private commitAcks(): void {
    this.parts.journal.commit().catch(() => {
      if (this.parts.health.fatal === undefined) this.retryLater();
    });
  }

  /** A failure that lasts is reported once, not at each try. */
  private async backgroundPass(): Promise<void> {
    try {
      await this.pass("background");
      this.isFailing = false;
    } catch (error) {
      if (!this.isFailing) this.parts.health.report(error);
      this.isFailing = true;
    }
  }

  /** Spare chunks are worth keeping only while publishes go on. */
  private trimIfIdle(): void {
    const { pool, ledger } = this.parts;
    if (ledger.nextId === this.nextIdAtTimer) pool.trim();
    else if (pool.hasSurplus) this.schedule();
    this.nextIdAtTimer = ledger.nextId;
  }

  private disarm(): void {
    this.cancelTimer?.();
    this.cancelTimer = undefined;
  }

  private pass(occasion: Occasion): Promise<void> {
    const pass = this.passes
      .then(() => this.tidy(occasion))
      .catch((error) => {
        throw asQueueError(error);
      });
    this.passes = pass.catch(ignore);
    return pass;
  }

  private async tidy(occasion: Occasion): Promise<void> {
    const { ledger, catalog, reclaimer, log, spill, indexOutput, directory, settings } = this.parts;
    if (occasion === "background") this.backgroundPassWaits = false;
    // First, so that no listed index points into a file that is about to move.
    catalog.dropReached();
    ledger.forgetPassedGaps();
    const liveness = this.liveness();
    const tolerance = TOLERANCE[occasion];
    await reclaimer.reclaim(
      { files: spill.files, fileBytes: spill.fileBytes, tolerance, endsSparse: true, isIdle: () => true },
      liveness,
    );
    await reclaimer.reclaim(
      {
        files: log.segments,
        fileBytes: settings.segmentBytes,
        tolerance,
        endsSparse: occasion === "full",
        isIdle: () => log.inFlight === undefined,
      },
      liveness,
    );
    await directory.settled();
    await Promise.all([spill.drain(), indexOutput.drain()]);
    await catalog.listFinished(log.confirmedBelow);
    await catalog.commit();
    await directory.settled();
  }

  private liveness(): Liveness {
    const { held, ledger } = this.parts;
    return {
      passedId: ledger.headId(),
      isLive: (id, file) => held.find(id)?.block?.file === file,
      moved: (id, block) => held.find(id)?.moveTo(block),
    };
  }
}

// One open queue. Whenever the disk falls idle, it judges the calls made since and checks every invariant.
import type { Queue } from "../../../impl/index.js";
import type { QueueStats } from "../../../impl/types.js";
import {
  bytesOnDisk,
  requireDiskBound,
  requireDiskLimit,
  requireFewHandles,
  requireRecoveryFromFull,
} from "../../promises/disk.js";
import { IoInvariants, type Retraced } from "../../promises/io.js";
import { adoptLanes, findPaging, laneMismatch, requireStructure } from "../../promises/lanes.js";
import { requireHonestCount, requireNeedToPage, requireWithinLimit, unpagedBytes } from "../../promises/memory.js";
import { endsWith, type Observation, type Settings } from "../../promises/observation.js";
import { checkWaiters } from "../../promises/waiters.js";
import type { StepOf } from "../../trace/schema.js";
import { Client } from "./client.js";
import { countReached } from "./coverage.js";
import type { Effects } from "./effects.js";
import { type Health, isHealthy, requireCause } from "./health.js";
import { type History, isPending } from "./history.js";
import { Judge } from "./judge.js";
import type { Ledger } from "./ledger.js";
import { type Io, ioSince } from "./meter.js";
import { requireAtLeast, requireAtMost, requireEqual, Violation } from "./promises.js";
import type { World } from "./world.js";

export interface Opened {
  readonly queue: Queue;
  readonly ledger: Ledger;
  readonly settings: Settings;
  readonly largestSegmentBytes: number;
  readonly gaps: number;
  /** What the queue has told `onError`. */
  readonly backgroundErrors: unknown[];
}

export class Session {
  readonly client: Client;
  readonly ledger: Ledger;
  settings: Settings;
  /** The model's lanes are the engine's. Order and bytes are judged either way. */
  isInLockstep = true;
  isOneTurn = true;
  private lowestMemoryLimit: number;
  private readonly ioInvariants: IoInvariants;
  private before: { readonly stats: QueueStats; readonly io: Io; readonly struck: number; readonly refusals: number };

  constructor(
    private readonly world: World,
    private readonly opened: Opened,
  ) {
    this.client = new Client(opened.queue);
    this.ledger = opened.ledger;
    this.settings = opened.settings;
    this.lowestMemoryLimit = opened.settings.memoryLimit;
    this.ioInvariants = new IoInvariants(this.ledger.readyCount);
    this.before = this.mark(opened.queue.stats());
  }

  squeeze({ bytes, percent = 0 }: StepOf<"squeeze">): void {
    const memoryLimit = bytes + Math.floor((this.before.stats.memoryBytes * percent) / 100);
    this.settings = { ...this.settings, memoryLimit };
    this.lowestMemoryLimit = Math.min(this.lowestMemoryLimit, memoryLimit);
    this.client.call("squeeze", () => this.client.queue.setMemoryLimit(memoryLimit));
  }

  flush(): void {
    const { client, world } = this;
    const requireNoIo = (): void => {
      const isAlone = client.history().calls.length === 1 && client.waiters.length === 0;
      if (!isAlone || world.meter.io.timersFired > this.before.io.timersFired || !isHealthy(world.health)) return;
      requireEqual("flush", "disk operations in flight when flush resolves", 0, world.meter.live.operations);
    };
    client.call("flush", () => client.queue.flush().then(requireNoIo));
  }

  /** Forgets the I/O since the last check, which was not this queue's. */
  skipCosts(): void {
    this.before = this.mark(this.before.stats);
  }

  /** The disk must be idle, and have been for `idleMs` but for timers. */
  check(effects: Effects, idleMs = 0): void {
    const { client, ledger, world } = this;
    const { health } = world;
    const history = this.finishedHistory(health);
    client.forget();
    new Judge(ledger, history, health, effects).run();
    const aborts = client.waiters.filter(({ controller }) => controller.signal.aborted).length;
    this.checkWaiters(idleMs, false);

    const stats = client.queue.stats();
    requireStructure(stats);
    if (!health.isDamaged) {
      requireAtLeast("counts", "ready messages", ledger.readyCount, stats.ready);
      requireAtMost("counts", "ready messages", ledger.readyCount + ledger.doubts.length, stats.ready);
      requireEqual("counts", "unacked messages", ledger.queue.unacked.length, stats.unacked);
    }
    requireFewHandles(world.machine, world.meter.live.mostFiles);
    const { settings, lowestMemoryLimit, isOneTurn } = this;
    const { gaps } = this.opened;
    const io = ioSince(this.before.io, world.meter.io);
    const { calls } = history;
    const seen = {
      calls,
      isOneTurn,
      aborts,
      ledger,
      effects,
      before: this.before.stats,
      stats,
      io,
      settings,
      lowestMemoryLimit,
      gaps,
    };
    if (isHealthy(health)) this.checkCosts(seen);
    else this.isInLockstep = false;
    if (world.isOnlyFull) {
      requireRecoveryFromFull(
        seen,
        world.machine,
        this.opened.largestSegmentBytes,
        world.refusals - this.before.refusals,
      );
    }
    countReached(world, seen, history);

    this.before = this.mark(stats);
    this.lowestMemoryLimit = settings.memoryLimit;
    this.isOneTurn = true;
  }

  /** The disk must be idle, so a call that is still in flight never ends. */
  finishedHistory(health: Health): History {
    const history = this.client.history();
    const hung = history.calls.find(isPending);
    if (hung) throw new Violation("noHang", `${hung.kind} settles`, "it is still pending, and the disk is idle");
    for (const error of this.opened.backgroundErrors.splice(0)) requireCause("background work", error, health);
    return history;
  }

  checkWaiters(idleMs: number, isClosed: boolean): void {
    const { client, world, ledger } = this;
    const moment = {
      nowMs: world.machine.nowMs,
      idleMs,
      isClosed,
      readyCount: ledger.readyCount,
      health: world.health,
    };
    client.waiters = checkWaiters(client.waiters, moment);
  }

  private checkCosts(seen: Observation): void {
    const { world } = this;
    const retraced = this.followLanes(seen);
    requireWithinLimit(seen);
    if (this.isInLockstep) requireHonestCount(seen);
    requireDiskLimit(seen);
    if (world.struck > this.before.struck) this.ioInvariants.excuse(seen.effects.delivered.length);
    else world.count("reads saved by read-ahead or a batch", this.ioInvariants.check(seen, retraced));
    if (!endsWith(seen, "flush") || seen.effects.delivered.length > 0) return;
    const measured = bytesOnDisk(world.machine);
    requireEqual("flush", "pendingBytes", 0, seen.stats.pendingBytes);
    requireDiskBound(this.ledger, this.opened.largestSegmentBytes, measured);
    requireEqual("diskCount", "diskBytes", measured, seen.stats.diskBytes);
  }

  private followLanes(seen: Observation): Retraced {
    const { ledger, effects, stats, calls } = seen;
    const unpaged = ledger.queue;
    const mayPage = unpagedBytes(seen) > seen.lowestMemoryLimit;
    const messages = effects.published.length + effects.delivered.length;
    // Among several calls, or a call and the waiter that it wakes, the engine may page at any point.
    const isInterleaved = calls.length > 1 || (effects.delivered.length > 0 && calls[0]?.kind !== "fetch");
    if (this.isInLockstep && !(mayPage && isInterleaved)) {
      const paging = findPaging(unpaged, stats);
      if (paging) {
        ledger.queue = effects.add(paging);
        const hasPaged = paging.handovers.length > 0;
        if (hasPaged) requireNeedToPage(seen, unpaged);
        this.world.count("lanes compared exactly");
        return { isExact: true, hasPaged };
      }
      if (!mayPage || messages <= 1) {
        const [nearest, violation] = laneMismatch(unpaged, stats);
        ledger.queue = effects.add(nearest);
        throw violation;
      }
    }
    const adopted = adoptLanes(unpaged, stats);
    this.isInLockstep = adopted !== undefined;
    ledger.queue = adopted ?? unpaged;
    this.world.count("lanes not retraced");
    return { isExact: false, hasPaged: mayPage };
  }

  private mark(stats: QueueStats): Session["before"] {
    return { stats, io: { ...this.world.meter.io }, struck: this.world.struck, refusals: this.world.refusals };
  }
}

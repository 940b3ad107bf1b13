// One open queue. Whenever the disk falls idle, it has the calls made since then judged, and checks every promise.
import type { Queue, QueueStats } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import type { Checker } from "../../history/index.js";
import { ACK_DELAY_MS, acksWrittenThrough, type TimedAck } from "../../promises/at-least-once.js";
import { type Delivered, isPending, mayBeCutShort } from "../../promises/calls.js";
import { bytesOnDisk } from "../../promises/disk.js";
import { DURABILITY } from "../../promises/durability.js";
import { checkOutcome, FAULTS, hasCode, requireCause } from "../../promises/faults.js";
import { FIRST_CHECKS, laterChecks, requireHolds } from "../../promises/index.js";
import {
  type Check,
  type Io,
  isTroubled,
  type Observation,
  type Settings,
  storedBytes,
} from "../../promises/observation.js";
import { checkTurns, checkWaiter } from "../../promises/order.js";
import { requireEqual, Violation } from "../../promises/violation.js";
import type { StepOf } from "../../trace/schema.js";
import { feed, type LogEntry, passTime } from "./call-log.js";
import { Client } from "./client.js";
import { countReached } from "./coverage.js";
import type { Effects } from "./effects.js";
import { LaneFollower } from "./lockstep.js";
import { ioSince } from "./meter.js";
import type { Ending } from "./recovery.js";
import type { Rig } from "./rig.js";

/** A copy that is read back has its clock at 0, which must come before every due time and deadline. */
const WALL_MS = { from: 2 ** 36, to: 2 ** 42 };

const instant = (ms: number): spec.Span => ({ from: ms, to: ms });

function deliveredTo(kind: "fetch" | "take", log: readonly LogEntry[]): Delivered[] {
  const found: Delivered[] = [];
  for (const { call, isEnd } of log)
    if (isEnd && call.kind === kind) for (const one of call.value ?? []) found.push(one);
  return found;
}

export interface Opened {
  readonly queue: Queue;
  /** It has judged all up to this open. */
  readonly checker: Checker;
  readonly settings: Settings;
  readonly largestSegmentBytes: number;
  readonly gaps: number;
  /** No process has had it open before. */
  readonly isNew: boolean;
  readonly afterCrash: boolean;
  /** What the queue has told `onError`. */
  readonly backgroundErrors: unknown[];
}

export class Session {
  readonly client: Client;
  readonly follower: LaneFollower;
  settings: Settings;
  isOneTurn = true;
  /** Since the last idle moment. */
  hasClockJumped = false;
  /** What the wall clock read from the last idle moment to the last jump. */
  private clockSeen: spec.Span;
  /** Those that no flush has covered, oldest first. */
  private acks: TimedAck[] = [];
  private readonly sizes = new Map<number, number>();
  private lowestMemoryLimit: number;
  private bytesWhenFlushed = 0;
  private readonly marks: number;
  private readonly checks: readonly Check[];
  private before: { readonly stats: QueueStats; readonly io: Io } & Pick<Rig, "struck" | "failures" | "refusals">;
  /** Kept while nothing changes, since a sweep asks at every disk operation. */
  private lastEnding: { readonly logged: number; readonly wallMs: number; readonly ending: Ending } | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly opened: Opened,
    effects: Effects,
  ) {
    const { queue, settings } = opened;
    const recovered = spec.liveEntries(this.state);
    for (const entry of recovered) this.sizes.set(spec.idOf(this.state, entry) ?? -1, storedBytes(entry.message));
    this.marks = recovered.filter(({ standing }) => standing.most > 1).length + (rig.counts.burials ?? 0);
    this.client = new Client(queue, rig.watcher);
    this.client.dead = spec.tree.values(this.state.dead).map((entry) => spec.idOf(this.state, entry) ?? -1);
    this.clockSeen = instant(rig.machine.wallMs);
    this.follower = new LaneFollower(this.state, settings.pageEntries, queue.stats(), effects);
    this.settings = settings;
    this.lowestMemoryLimit = settings.memoryLimit;
    this.checks = laterChecks(opened.isNew);
    this.before = this.mark(queue.stats());
  }

  /** One state that the queue may have been in at the last idle moment. */
  get state(): spec.Queue {
    return this.opened.checker.states[0] as spec.Queue;
  }

  readonly sizeOf = (id: number): number => this.sizes.get(id) ?? 0;

  noteAcked(ids: readonly number[]): void {
    if (ids.length > 0) this.acks.push({ ids, atMs: this.rig.waitedMs });
  }

  squeeze({ bytes, percent = 0 }: StepOf<"squeeze">): void {
    const memoryLimit = bytes + Math.floor((this.before.stats.memoryBytes * percent) / 100);
    this.settings = { ...this.settings, memoryLimit };
    this.lowestMemoryLimit = Math.min(this.lowestMemoryLimit, memoryLimit);
    this.client.call("squeeze", () => this.client.queue.setMemoryLimit(memoryLimit));
  }

  jumpClock(jumpMs: number): void {
    const { machine } = this.rig;
    this.clockSeen = this.clock;
    machine.wallMs = Math.min(Math.max(machine.wallMs + jumpMs, WALL_MS.from), WALL_MS.to);
    this.clockSeen = this.clock;
    this.hasClockJumped = true;
    this.lastEnding = undefined;
  }

  /** All that the wall clock has read since the last idle moment. */
  private get clock(): spec.Span {
    const { wallMs } = this.rig.machine;
    return { from: Math.min(this.clockSeen.from, wallMs), to: Math.max(this.clockSeen.to, wallMs) };
  }

  flush(): void {
    const { client, rig } = this;
    const covered = new Set(this.acks);
    // What an earlier flush left says nothing of the calls since.
    this.bytesWhenFlushed = 0;
    const onFlushed = (): void => {
      this.acks = this.acks.filter((ack) => !covered.has(ack));
      const isAlone = client.calls.length === 1 && client.waiters.length === 0;
      if (!isAlone || rig.meter.io.timersFired > this.before.io.timersFired || isTroubled(rig.trouble)) return;
      requireEqual(
        DURABILITY.flush,
        "reads, writes and syncs in flight when flush resolves",
        0,
        rig.meter.live.transfers,
      );
      this.bytesWhenFlushed = bytesOnDisk(rig);
    };
    client.call("flush", () => client.queue.flush().then(onFlushed));
  }

  /** Forgets the I/O since the last check, which no call in the log caused. */
  skipCosts(): void {
    this.before = this.mark(this.client.queue.stats());
  }

  /** The acks that a kill could no longer undo. */
  overdueAcks(): TimedAck[] {
    const throughMs = acksWrittenThrough(this.rig.waitedMs, this.rig.trouble, this.rig.lastFailureMs);
    return this.acks.slice(0, this.acks.findLastIndex(({ atMs }) => atMs <= throughMs) + 1);
  }

  /** What the next open would owe if the process were killed now. */
  ending(): Ending {
    const { log } = this.client;
    const { trouble } = this.rig;
    const { wallMs } = this.rig.machine;
    if (
      this.lastEnding?.logged !== log.length ||
      this.lastEnding.wallMs !== wallMs ||
      this.lastEnding.ending.trouble !== trouble
    ) {
      const checker = this.opened.checker.fork();
      feed(checker, log, trouble, this.clock, true);
      this.lastEnding = {
        logged: log.length,
        wallMs,
        ending: { checker, by: "kill", trouble, mayForget: isTroubled(trouble), overdueAcks: this.overdueAcks() },
      };
    }
    return this.lastEnding.ending;
  }

  /** For calls that may still be in flight. */
  checkOutcomes(effects: Effects): void {
    const { trouble } = this.rig;
    for (const { call, isEnd } of this.client.log) {
      if (!isEnd) continue;
      effects.note(call, this.sizes);
      const isCutShort =
        call.kind === "browse" && hasCode(call.error, "CLOSED") && this.client.calls.at(-1)?.kind === "close";
      if (!isCutShort) checkOutcome(call, trouble);
    }
  }

  /** The disk must be idle, and have been for `idleMs` but for timers. So a call that is in flight never ends. */
  judgeCalls(effects: Effects, idleMs: number, isClosed: boolean): void {
    const { client, rig } = this;
    const { checker, backgroundErrors } = this.opened;
    const { trouble } = rig;
    const hung = client.calls.find(isPending);
    if (hung) throw new Violation(FAULTS.noHang, `${hung.kind} settles`, "it is still pending, and the disk is idle");
    for (const error of backgroundErrors.splice(0)) requireCause("background work", error, trouble);
    this.checkOutcomes(effects);
    const { clock } = this;
    if (idleMs >= ACK_DELAY_MS && !isTroubled(trouble)) passTime(checker, undefined, true);
    feed(checker, client.log, trouble, clock, false);
    this.clockSeen = instant(rig.machine.wallMs);
    if (clock.from < clock.to) passTime(checker, this.clockSeen);
    this.hasClockJumped = false;
    if (client.waiters.length > 1)
      checkTurns(client.log.flatMap(({ call, isEnd }) => (call.kind === "take" && !isEnd ? call : [])));
    client.forget();
    this.lastEnding = undefined;
    requireHolds(checker.verdict);
    if (client.waiters.length === 0) return;
    const leastReady = Math.min(...checker.states.map((state) => spec.countsOf(state).leastReady));
    for (const waiter of client.waiters)
      checkWaiter(waiter, { nowMs: rig.machine.nowMs, idleMs, isClosed, leastReady, trouble });
    client.waiters = client.waiters.filter(isPending);
  }

  /** As `judgeCalls`, and then all that only varq promises. */
  check(effects: Effects, idleMs = 0): void {
    const { client, rig, opened, before } = this;
    const { calls, log } = client;
    const aborts = client.waiters.filter(({ controller }) => controller.signal.aborted).length;
    const publishedBefore = effects.published.length;
    this.judgeCalls(effects, idleMs, false);
    const taken = deliveredTo("take", log);
    const seen: { -readonly [Key in keyof Observation]: Observation[Key] } = {
      calls,
      isOneTurn: this.isOneTurn,
      aborts,
      waiters: client.waiters.length,
      published: effects.published.slice(publishedBefore),
      delivered: deliveredTo("fetch", log).concat(taken),
      taken: taken.length,
      shortTakes: log.filter(({ call, isEnd }) => isEnd && call.kind === "take" && mayBeCutShort(call)).length,
      idleMs,
      wallMs: rig.machine.wallMs,
      afterCrash: opened.afterCrash,
      states: opened.checker.states,
      lockstep: undefined,
      sizeOf: this.sizeOf,
      before: before.stats,
      stats: client.queue.stats(),
      io: ioSince(before.io, rig.meter.io),
      live: rig.meter.live,
      machine: rig.machine,
      bytesWhenFlushed: this.bytesWhenFlushed,
      trouble: rig.trouble,
      wasStruck: rig.struck > before.struck,
      harms: rig.struck - before.struck + rig.damages,
      failures: rig.failures - before.failures,
      fullDisk: rig.isOnlyFull ? { refusals: rig.refusals - before.refusals } : undefined,
      freeBytes: rig.freeBytes,
      settings: this.settings,
      lowestMemoryLimit: this.lowestMemoryLimit,
      largestSegmentBytes: opened.largestSegmentBytes,
      gaps: opened.gaps,
      marks: this.marks,
    };
    for (const check of FIRST_CHECKS) check(seen);
    seen.lockstep = this.follower.follow(seen, taken, effects);
    for (const check of this.checks) check(seen);
    countReached(rig, seen);

    this.before = this.mark(seen.stats);
    this.lowestMemoryLimit = this.settings.memoryLimit;
    this.isOneTurn = true;
    this.bytesWhenFlushed = 0;
  }

  private mark(stats: QueueStats): Session["before"] {
    const { meter, struck, failures, refusals } = this.rig;
    return { stats, io: { ...meter.io }, struck, failures, refusals };
  }
}

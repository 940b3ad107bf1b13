// One open queue. Whenever the disk falls idle, it gathers an `Observation` and checks every promise against it.
import type { Queue, QueueStats } from "../../../impl/index.js";
import { spec } from "../../../model/index.js";
import type { Checker } from "../../history/index.js";
import { type Delivered, mayBeCutShort } from "../../promises/calls.js";
import { bytesOnDisk } from "../../promises/disk.js";
import { DURABILITY } from "../../promises/durability.js";
import { FIRST_CHECKS, laterChecks } from "../../promises/index.js";
import {
  type Check,
  type Io,
  isTroubled,
  type Observation,
  type Settings,
  storedBytes,
} from "../../promises/observation.js";
import { requireEqual } from "../../promises/violation.js";
import type { StepOf } from "../../trace/schema.js";
import { CallJudge } from "./call-judge.js";
import type { LogEntry } from "./call-log.js";
import { Client } from "./client.js";
import { countReached } from "./coverage.js";
import type { Effects } from "./effects.js";
import { LaneFollower } from "./lockstep.js";
import { ioSince } from "./meter.js";
import type { Rig } from "./rig.js";

function deliveredTo(kind: "fetch" | "take", log: readonly LogEntry[]): Delivered[] {
  const found: Delivered[] = [];
  for (const { call, isEnd } of log)
    if (isEnd && call.kind === kind) for (const one of call.value ?? []) found.push(one);
  return found;
}

export interface Opened {
  readonly queue: Queue;
  /** Has the whole history up to this open. */
  readonly checker: Checker;
  readonly settings: Settings;
  readonly largestSegmentBytes: number;
  readonly gaps: number;
  readonly marks: number;
  /** No process has had it open before. */
  readonly isNew: boolean;
  readonly afterCrash: boolean;
  /** The errors that the queue has passed to `onError`. */
  readonly backgroundErrors: unknown[];
}

export class Session {
  readonly client: Client;
  readonly judge: CallJudge;
  readonly follower: LaneFollower;
  settings: Settings;
  isOneTurn = true;
  private readonly sizes = new Map<number, number>();
  private lowestMemoryLimit: number;
  private bytesWhenFlushed = 0;
  private readonly checks: readonly Check[];
  private before: { readonly stats: QueueStats; readonly io: Io } & Pick<Rig, "struck" | "failures" | "refusals">;

  constructor(
    private readonly rig: Rig,
    private readonly opened: Opened,
    effects: Effects,
  ) {
    const { queue, settings } = opened;
    const recovered = spec.liveEntries(this.state);
    for (const entry of recovered) this.sizes.set(spec.idOf(this.state, entry) ?? -1, storedBytes(entry.message));
    this.client = new Client(queue, rig.watcher);
    this.client.dead = spec.tree.values(this.state.dead).map((entry) => spec.idOf(this.state, entry) ?? -1);
    this.judge = new CallJudge(rig, this.client, opened.checker, opened.backgroundErrors, this.sizes);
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

  squeeze({ bytes, percent = 0 }: StepOf<"squeeze">): void {
    const memoryLimit = bytes + Math.floor((this.before.stats.memoryBytes * percent) / 100);
    this.settings = { ...this.settings, memoryLimit };
    this.lowestMemoryLimit = Math.min(this.lowestMemoryLimit, memoryLimit);
    this.client.call("squeeze", () => this.client.queue.setMemoryLimit(memoryLimit));
  }

  flush(): void {
    const { client, rig } = this;
    const forgetAcks = this.judge.noteFlush();
    // An earlier flush's measurement does not cover the calls made since.
    this.bytesWhenFlushed = 0;
    const onFlushed = (): void => {
      forgetAcks();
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

  /** Checks the answers against the spec, and then the promises about counts, lanes and costs. */
  check(effects: Effects, idleMs = 0): void {
    const { client, rig, opened, before } = this;
    const { calls, log } = client;
    const aborts = client.waiters.filter(({ controller }) => controller.signal.aborted).length;
    const publishedBefore = effects.published.length;
    this.judge.judgeCalls(effects, idleMs, false);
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
      marks: opened.marks,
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

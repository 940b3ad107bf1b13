// Checks the answers of one open queue against the spec, and works out what a crash now would have to keep.
import { spec } from "../../../model/index.js";
import type { Checker } from "../../history/index.js";
import { ACK_DELAY_MS, acksWrittenThrough, type TimedAck } from "../../promises/at-least-once.js";
import { isPending } from "../../promises/calls.js";
import { checkOutcome, FAULTS, hasCode, requireCause } from "../../promises/faults.js";
import { requireHolds } from "../../promises/index.js";
import { isTroubled } from "../../promises/observation.js";
import { checkTurns, checkWaiter } from "../../promises/order.js";
import { Violation } from "../../promises/violation.js";
import { feed, passTime } from "./call-log.js";
import type { Client } from "./client.js";
import type { Effects } from "./effects.js";
import type { Ending } from "./recovery.js";
import type { Rig } from "./rig.js";

/** A copy that is read back has its clock at 0, which must come before every due time and deadline. */
const WALL_MS = { from: 2 ** 36, to: 2 ** 42 };

const instant = (ms: number): spec.Span => ({ from: ms, to: ms });

export class CallJudge {
  /** Since the last idle moment. */
  hasClockJumped = false;
  /** What the wall clock read from the last idle moment to the last jump. */
  private clockSeen: spec.Span;
  /** The acks that no flush has covered, oldest first. */
  private acks: TimedAck[] = [];
  /** Cached, since a sweep calls `ending` at every disk operation. */
  private lastEnding: { readonly logged: number; readonly wallMs: number; readonly ending: Ending } | undefined;

  constructor(
    private readonly rig: Rig,
    private readonly client: Client,
    private readonly checker: Checker,
    /** The errors that the queue has passed to `onError`. */
    private readonly backgroundErrors: unknown[],
    /** Stored bytes by id. Each message that a call names is added. */
    private readonly sizes: Map<number, number>,
  ) {
    this.clockSeen = instant(rig.machine.wallMs);
  }

  noteAcked(ids: readonly number[]): void {
    if (ids.length > 0) this.acks.push({ ids, atMs: this.rig.waitedMs });
  }

  /** For a flush that starts now. Call the result when it resolves, to forget the acks that it covered. */
  noteFlush(): () => void {
    const covered = new Set(this.acks);
    return () => {
      this.acks = this.acks.filter((ack) => !covered.has(ack));
    };
  }

  jumpClock(jumpMs: number): void {
    const { machine } = this.rig;
    this.clockSeen = this.clock;
    machine.wallMs = Math.min(Math.max(machine.wallMs + jumpMs, WALL_MS.from), WALL_MS.to);
    this.clockSeen = this.clock;
    this.hasClockJumped = true;
    this.lastEnding = undefined;
  }

  /** Call before each call. If none is in flight, the next ones cannot see what the wall clock read earlier. */
  narrowClock(): void {
    const { clock } = this;
    if (this.client.log.length > 0 || clock.from === clock.to) return;
    passTime(this.checker, clock);
    this.clockSeen = instant(this.rig.machine.wallMs);
    this.lastEnding = undefined;
  }

  /** All that the wall clock has read since the last idle moment. */
  private get clock(): spec.Span {
    const { wallMs } = this.rig.machine;
    return { from: Math.min(this.clockSeen.from, wallMs), to: Math.max(this.clockSeen.to, wallMs) };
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
      const checker = this.checker.fork();
      feed(checker, log, trouble, this.clock, true);
      this.lastEnding = {
        logged: log.length,
        wallMs,
        ending: { checker, by: "kill", trouble, mayForget: isTroubled(trouble), overdueAcks: this.overdueAcks() },
      };
    }
    return this.lastEnding.ending;
  }

  /** Checks that each call that has ended failed only for a cause. Others may still be in flight. */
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

  /** The disk must have been idle for `idleMs`, apart from timers, so a call that is still in flight has hung. */
  judgeCalls(effects: Effects, idleMs: number, isClosed: boolean): void {
    const { client, rig, checker, backgroundErrors } = this;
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
}

// Carries out each kind of step.

import { spec } from "../../../model/index.js";
import { isPending } from "../../promises/calls.js";
import { PROOF_DELAY_MS } from "../../promises/durability.js";
import { type Io, isTroubled, NO_IO } from "../../promises/observation.js";
import { checkPrivateFiles, checkSecondOpen } from "../../promises/one-owner.js";
import { WAKE_MS } from "../../promises/time.js";
import { optionsOf, stringOf } from "../../trace/arguments.js";
import type { Step, StepOf, Trace } from "../../trace/schema.js";
import { sizesOf } from "../../trace/steps.js";
import { bodyOf } from "./bodies.js";
import { checkDeadlines, checkStalled } from "./copies.js";
import { Effects } from "./effects.js";
import { examine } from "./examine.js";
import { Lifecycle } from "./lifecycle.js";
import { ioSince } from "./meter.js";
import { misuse, useAfterClose } from "./misuse.js";
import { poll } from "./poll.js";
import { RealMachine } from "./real-machine.js";
import { Crashed, Rig } from "./rig.js";
import type { Session } from "./session.js";
import { spell } from "./shown.js";

const DRAIN_BATCH = 256;
const REDELIVERED = 4;
/** Values of `maxBytes`. Batches this small show whether an open recovered the right size for each body. */
const BOUNDED_BATCHES = [60, 1000];
const MOST_HEADER_BYTES = 2 ** 16;

export class Player {
  readonly rig: Rig;
  readonly lifecycle: Lifecycle;
  /** Of the step being played. */
  effects = new Effects();
  /** The meter when the step began. The first open is no part of any step. */
  ioBefore: Io = NO_IO;

  constructor(private readonly trace: Trace) {
    this.rig = new Rig(trace);
    this.lifecycle = new Lifecycle(this.rig, trace.options);
  }

  /** A crash ends the step, and the queue is reopened. */
  async play(step: Step): Promise<void> {
    if (step.op === "crash" && step.times !== undefined) {
      for (let time = 0; time < step.times; time++) await this.play({ ...step, times: undefined });
      return;
    }
    for (let work = (): Promise<unknown> => this.perform(step); ; work = () => this.lifecycle.open(this.effects)) {
      try {
        await work();
        return;
      } catch (error) {
        if (!(error instanceof Crashed)) throw error;
        this.lifecycle.afterCrash(error.crash, this.effects);
      }
    }
  }

  /** Runs at the end of every trace, to expose bugs that its steps caused but did not observe. */
  async playClosingChecks(): Promise<void> {
    const { rig, lifecycle } = this;
    for (let crash = rig.disarmOne(); crash; crash = rig.disarmOne()) {
      await this.play({ ...crash, op: "crash", after: undefined });
    }
    const session = lifecycle.session ?? (await this.openFirst());
    await this.settle(session);
    if (rig.machine instanceof RealMachine) checkPrivateFiles(rig.machine, rig.directory);
    else rig.machine.heal();
    // The first flush after a fault may only report that fault.
    if (isTroubled(rig.trouble)) await this.perform({ op: "flush" });
    await this.perform({ op: "flush" });
    await this.perform({ op: "requeue", count: REDELIVERED });
    await this.perform({ op: "fetchBatch", max: DRAIN_BATCH });
    await this.perform({ op: "restart" });
    if (lifecycle.session?.state.isTimed) {
      await this.perform({ op: "revive", all: true });
      await this.perform({ op: "clock", jumpMs: 2 ** 40 });
    }
    for (const maxBytes of BOUNDED_BATCHES) await this.perform({ op: "fetchBatch", max: DRAIN_BATCH, maxBytes });
    for (const op of ["drain", "flush"] as const) await this.perform({ op });
    await this.close(lifecycle.session as Session);
  }

  private async openFirst(): Promise<Session> {
    const session = await this.lifecycle.open(this.effects);
    this.ioBefore = { ...this.rig.meter.io };
    return session;
  }

  private async perform(step: Step): Promise<void> {
    const { rig, lifecycle } = this;
    // These steps do not open the queue, so that a trace can put a crash or a fault in its creation.
    if (step.op === "crash") return step.after === undefined ? rig.crashNow(step) : rig.arm(step);
    if (step.op === "fault") return rig.simulated.arm(step);
    if (step.op === "heal") return rig.simulated.heal();

    const session = lifecycle.session ?? (await this.openFirst());
    switch (step.op) {
      case "advance":
        session.isOneTurn = false;
        return (await rig.advance(step.operations)) ? checkStalled(rig, session, lifecycle.options) : undefined;
      case "wait":
        if (step.await !== false) return this.wait(session, step.ms);
        session.isOneTurn = false;
        return rig.simulated.passTime(step.ms);
      case "stall":
        session.isOneTurn = false;
        return rig.stall(step);
      case "poll":
        await this.settle(session);
        await poll(rig, session, step.nth ?? 0);
        return this.settle(session);
      case "examine":
        if (rig.struck === 0 && !isTroubled(rig.trouble)) await examine(rig, step, lifecycle.options);
        return this.settle(session);
      case "drain":
        return this.drain(session);
      case "restart":
      case "damage":
        await this.close(session);
        if (step.op === "damage") lifecycle.damage(step);
        else lifecycle.changeOptions(step.options);
        return void (await lifecycle.open(this.effects));
      case "openAgain":
        return this.openAgain(session);
      case "misuse":
        await this.settle(session);
        await misuse(rig, session, step);
        return this.settle(session);
      default:
        this.call(session, step);
        if (step.await !== false) await this.settle(session);
    }
  }

  private call(session: Session, step: Step): void {
    const { client } = session;
    const { nowMs } = this.rig.machine;
    session.judge.narrowClock();
    if (step.op === "publish" || step.op === "publishBatch") this.publish(session, step);
    else if (step.op === "fetch") client.fetch();
    else if (step.op === "fetchBatch") {
      const isAlone = client.calls.length + client.waiters.length === 0;
      const isServed = isAlone && !session.state.isTimed && spec.countsOf(session.state).leastReady > 0;
      if (step.waitMs && !isServed) client.waitForBatch(step, nowMs);
      else client.fetchBatch(step);
    } else if (step.op === "consume") client.consume(step, nowMs);
    else if (step.op === "abort") {
      const waiting = client.waiters.filter(isPending);
      waiting[(step.nth ?? 0) % waiting.length]?.controller.abort();
    } else if (step.op === "ack") session.judge.noteAcked(client.ack(step));
    else if (step.op === "requeue") client.requeue(step);
    else if (step.op === "bury") this.rig.count("burials", client.bury(step));
    else if (step.op === "revive") for (const id of client.revive(step)) this.lifecycle.revived.add(id);
    else if (step.op === "browse") client.browse(step);
    else if (step.op === "clock") session.judge.jumpClock(step.jumpMs);
    else if (step.op === "squeeze") session.squeeze(step);
    else if (step.op === "purge") client.purge();
    else if (step.op === "flush") session.flush();
  }

  private publish({ client, settings }: Session, step: StepOf<"publish" | "publishBatch">): void {
    const { meter, trouble } = this.rig;
    const { persistent = true, fill, text, ttlMs } = step;
    const [headers, delayMs] = [spell(optionsOf(step)?.headers), step.delayMs || undefined];
    const sizes = sizesOf(step);
    if (fill === "record") meter.stopFindingBodies();
    const messages = sizes.map((size) => {
      const serial = this.lifecycle.serial++;
      const body = text
        ? Buffer.from(stringOf(text, serial, size))
        : bodyOf(this.trace.seed ?? 0, serial, size, fill, meter.sample);
      return { serial, body, persistent, headers, delayMs, ttlMs };
    });
    const isTooLarge =
      sizes.some((size) => size > settings.maxMessageBytes) || Buffer.byteLength(headers) > MOST_HEADER_BYTES;
    client.publish({ kind: "publish", messages, isTooLarge, afterFailedSync: trouble.syncFailed }, step);
  }

  private async settle(session: Session, ms = 0): Promise<void> {
    if (this.rig.isStalling)
      await checkDeadlines(this.rig, session, this.lifecycle.options, () => this.rig.outlastStall());
    await this.rig.idle(ms);
    if (session.judge.hasClockJumped && session.client.waiters.some(isPending)) await this.rig.idle(WAKE_MS);
    const [first] = session.client.calls;
    // Once a publish is confirmed, damage to any earlier message can no longer look like a torn write.
    const proving = first?.kind === "publish" && first.value ? first.messages[0] : undefined;
    if (proving?.persistent) this.lifecycle.provenThrough = proving.serial - 1;
    this.rig.waitedMs += ms;
    session.check(this.effects, ms);
  }

  private async wait(session: Session, ms: number): Promise<void> {
    await this.settle(session);
    await checkDeadlines(this.rig, session, this.lifecycle.options, () => this.settle(session, ms));
    if (ms >= PROOF_DELAY_MS) this.lifecycle.provenThrough = this.lifecycle.serial - 1;
  }

  private async drain(session: Session): Promise<void> {
    const { delivered } = this.effects;
    await this.settle(session);
    // A fetch that fails ends the drain, since the fault may never end.
    for (let before = -1; delivered.length > before; ) {
      before = delivered.length;
      await this.perform({ op: "fetchBatch", max: DRAIN_BATCH });
      session.judge.noteAcked(session.client.ackIds(delivered.slice(before)));
      await this.settle(session);
    }
  }

  private async close(session: Session): Promise<void> {
    await this.lifecycle.close(session, this.effects);
    await useAfterClose(this.rig, session, this.lifecycle.serial);
  }

  private async openAgain(session: Session): Promise<void> {
    const { rig, lifecycle } = this;
    await this.settle(session);
    const before = { ...rig.meter.io };
    const { error } = await lifecycle.tryOpen({
      ...lifecycle.options,
      disk: rig.meter.watch(rig.machine.spawn(), false),
    });
    checkSecondOpen(error, ioSince(before, rig.meter.io), rig.trouble);
    session.skipCosts();
    rig.count("second opener refused");
  }
}

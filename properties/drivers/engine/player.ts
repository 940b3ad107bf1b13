// Carries out each kind of step.

import { requirePrivateFiles } from "../../promises/disk.js";
import type { Step, StepOf, Trace } from "../../trace/schema.js";
import { sizesOf } from "../../trace/steps.js";
import { bodyOf } from "./bodies.js";
import { record } from "./client.js";
import { Effects } from "./effects.js";
import { describeError, hasCode, requireCause } from "./health.js";
import { isPending } from "./history.js";
import { Lifecycle } from "./lifecycle.js";
import { type Io, ioSince, NO_IO } from "./meter.js";
import { CALLS_AFTER_CLOSE, MISUSES, type Misuse } from "./misuse.js";
import { requireEqual, Violation } from "./promises.js";
import { RealMachine } from "./real-machine.js";
import type { Session } from "./session.js";
import { Crashed, World } from "./world.js";

const DRAIN_BATCH = 256;
const REDELIVERED = 4;

export class Player {
  readonly world: World;
  readonly lifecycle: Lifecycle;
  /** Of the step being played. */
  effects = new Effects();
  /** The meter when the step began. The first open is no part of any step. */
  ioBefore: Io = NO_IO;

  constructor(private readonly trace: Trace) {
    this.world = new World(trace);
    this.lifecycle = new Lifecycle(this.world, trace.options);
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
        this.lifecycle.afterCrash(error.crash);
      }
    }
  }

  /** Ends every trace, so that harm which is still hidden comes out. */
  async playClosingChecks(): Promise<void> {
    const { world, lifecycle } = this;
    for (let crash = world.disarmOne(); crash; crash = world.disarmOne()) {
      await this.play({ ...crash, op: "crash", after: undefined });
    }
    const session = lifecycle.session ?? (await this.openFirst());
    await this.settle(session);
    if (world.machine instanceof RealMachine) requirePrivateFiles(world.machine);
    else world.machine.heal();
    await this.perform({ op: "flush" });
    await this.perform({ op: "requeue", count: REDELIVERED });
    await this.perform({ op: "fetchBatch", max: DRAIN_BATCH });
    for (const op of ["restart", "drain", "flush"] as const) await this.perform({ op });
    await this.close(lifecycle.session as Session);
  }

  private async openFirst(): Promise<Session> {
    const session = await this.lifecycle.open(this.effects);
    this.ioBefore = { ...this.world.meter.io };
    return session;
  }

  private async perform(step: Step): Promise<void> {
    const { world, lifecycle } = this;
    // These come before the first open, so that a trace can strike the creation of the queue.
    if (step.op === "crash") return step.after === undefined ? world.crashNow(step) : world.arm(step);
    if (step.op === "fault") return world.simulated.arm(step);
    if (step.op === "heal") return world.simulated.heal();

    const session = lifecycle.session ?? (await this.openFirst());
    switch (step.op) {
      case "advance":
        session.isOneTurn = false;
        return world.advance(step.operations);
      case "wait":
        await this.settle(session);
        await this.settle(session, step.ms);
        lifecycle.waitedMs += step.ms;
        return;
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
        await this.refuse(session, MISUSES[(step.nth ?? 0) % MISUSES.length] as Misuse);
        return this.settle(session);
      default:
        this.call(session, step);
        if (step.await !== false) await this.settle(session);
    }
  }

  private call(session: Session, step: Step): void {
    const { client } = session;
    const { nowMs } = this.world.machine;
    if (step.op === "publish" || step.op === "publishBatch") this.publish(session, step);
    else if (step.op === "fetch") client.fetch();
    else if (step.op === "fetchBatch") {
      const mayWait = step.waitMs && !(client.isAtRest && client.waiters.length === 0 && session.ledger.readyCount > 0);
      if (mayWait) client.waitForBatch(step, nowMs);
      else client.fetchBatch(step);
    } else if (step.op === "consume") client.consume(step.count, nowMs);
    else if (step.op === "abort") {
      const waiting = client.waiters.filter(isPending);
      waiting[(step.nth ?? 0) % waiting.length]?.controller.abort();
    } else if (step.op === "ack") client.ack(step, this.lifecycle.waitedMs);
    else if (step.op === "requeue") client.requeue(step);
    else if (step.op === "squeeze") session.squeeze(step);
    else if (step.op === "purge") client.purge();
    else if (step.op === "flush") session.flush();
  }

  private publish({ client, settings }: Session, step: StepOf<"publish" | "publishBatch">): void {
    const { meter, health } = this.world;
    const { persistent = true, fill } = step;
    const sizes = sizesOf(step);
    if (fill === "record") meter.stopFindingBodies();
    const messages = sizes.map((size) => ({
      body: bodyOf(this.trace.seed ?? 0, this.lifecycle.serial++, size, fill, meter.sample),
      persistent,
    }));
    const refusal = sizes.some((size) => size > settings.maxMessageBytes) ? "TOO_LARGE" : undefined;
    client.publish({ kind: "publish", messages, refusal, afterFailedSync: health.syncFailed }, step);
  }

  private async settle(session: Session, ms = 0): Promise<void> {
    await this.world.idle(ms);
    const effects = new Effects();
    try {
      session.check(effects, ms);
    } finally {
      this.effects.include(effects);
    }
  }

  private async drain(session: Session): Promise<void> {
    const { client } = session;
    await this.settle(session);
    // A fetch that a fault spoils ends the drain, since the fault may last for ever.
    for (let before = -1; this.effects.delivered.length > before; ) {
      before = this.effects.delivered.length;
      const held = new Set(client.heldIds);
      await this.perform({ op: "fetchBatch", max: DRAIN_BATCH });
      client.ackIds(
        client.heldIds.filter((id) => !held.has(id)),
        this.lifecycle.waitedMs,
      );
      await this.settle(session);
    }
  }

  private async close(session: Session): Promise<void> {
    const { world } = this;
    await this.lifecycle.close(session);
    const { operations } = world.meter.io;
    await this.refuse(session, CALLS_AFTER_CLOSE[this.lifecycle.serial % CALLS_AFTER_CLOSE.length] as Misuse);
    const again = record({}, () => session.client.queue.close().then(() => true));
    await world.idle();
    if (isPending(again)) throw new Violation("noHang", "a second close settles", "it is still pending");
    if (again.error) requireCause("a second close", again.error, world.health);
    requireEqual("handles", "disk operations after close", 0, world.meter.io.operations - operations);
  }

  private async refuse({ client, ledger }: Session, misuse: Misuse): Promise<void> {
    const unknown = ledger.head?.id ?? ledger.highestId + 2 ** 20;
    const ids = { held: client.heldIds[0] ?? unknown, unknown };
    const outcome = record({}, async () => (await misuse.call(client.queue, ids)) ?? true);
    await this.world.idle();
    if (hasCode(outcome.error, ...misuse.codes)) return;
    const actual = outcome.error ? describeError(outcome.error) : "no error";
    throw new Violation("typedErrors", `${misuse.text} fails with ${misuse.codes.join(" or ")}`, actual);
  }

  private async openAgain(session: Session): Promise<void> {
    const { world, lifecycle } = this;
    await this.settle(session);
    const before = { ...world.meter.io };
    const { error } = await lifecycle.tryOpen({
      ...lifecycle.options,
      disk: world.meter.watch(world.machine.spawn(), false),
    });
    if (!error) throw new Violation("oneOwner", "LOCKED", "it opened");
    if (!hasCode(error, "LOCKED")) requireCause("taking the lock", error, world.health);
    const { writes, fileChanges, timersFired } = ioSince(before, world.meter.io);
    if (timersFired === 0) requireEqual("oneOwner", "writes and changes to files", 0, writes + fileChanges);
    session.skipCosts();
    world.count("second opener refused");
  }
}

import { PENDING_LIMIT_BYTES } from "../costs.js";
import { ignore, QueueError } from "../errors.js";
import { recordBytes } from "../format/records.js";
import { RUN_BYTES } from "../store/index.js";
import type { Calls } from "./calls.js";
import type { Consumers } from "./consumers.js";
import type { Engine } from "./engine.js";
import { envelopeBytes, Intake } from "./intake.js";
import type { PublishSettings } from "./options.js";
import type { Settings } from "./settings.js";

const LEAST_BACKLOG_BYTES = 256 * 2 ** 10;
const MOST_BACKLOG_BYTES = 16 * 2 ** 20;

/** Publishes that must not leave a gap, such as a stream's: once one is refused, so are all after it. */
export interface Series {
  refusal?: QueueError;
}

/** Accepts or refuses publishes, each call as a whole. */
export class Publisher {
  /** The bytes copied for publishes that are queued behind other calls. */
  queuedBytes = 0;
  private readonly intake: Intake;
  private group: Promise<void> | undefined;
  private outcome: Promise<void> | undefined;
  /** The series that have a publish awaiting its confirm. */
  private readonly unconfirmed = new Set<Series>();

  constructor(
    private readonly engine: Engine,
    private readonly calls: Calls,
    private readonly consumers: Consumers,
    private readonly settings: Settings,
  ) {
    this.intake = new Intake(engine);
  }

  /** Gives the first id. The bodies are copied before this returns. */
  publish(bodies: readonly Uint8Array[], how: PublishSettings, series?: Series): Promise<number> {
    if (series?.refusal !== undefined) throw series.refusal;
    const { executor } = this.calls;
    const { persistent } = how;
    const bytes = this.measure(bodies) + bodies.length * envelopeBytes(how);
    const most = PENDING_LIMIT_BYTES + this.settings.maxMessageBytes;
    if (this.engine.store.usage.pendingBytes + this.queuedBytes + bytes > most) {
      const advice = "Await earlier publishes, or publish less at once.";
      const refusal = new QueueError("FULL", `More than ${most} bytes would be waiting to be written. ${advice}`);
      return this.refuse(refusal, series);
    }
    if (!executor.busy && this.objection(bodies.length, bytes, persistent) === undefined) {
      return Promise.resolve(this.accept(bodies, bytes, how, series));
    }
    const copies = bodies.map((body) => Buffer.from(body));
    let madeRoom = false;
    this.queuedBytes += bytes;
    return executor.run({
      prepare: () => {
        if (madeRoom || this.objection(copies.length, bytes, persistent) === undefined) return undefined;
        madeRoom = true;
        return this.makeRoom(copies.length);
      },
      act: () => {
        this.queuedBytes -= bytes;
        const refusal = series?.refusal ?? this.objection(copies.length, bytes, persistent);
        return refusal === undefined ? this.accept(copies, bytes, how, series) : this.refuse(refusal, series);
      },
    });
  }

  /** If rejected publishes are still in the queue, takes them back ahead of any later call. */
  retryWithdrawal(): void {
    if (this.engine.store.appendRefusal !== undefined) void this.calls.executor.runAlone(() => this.withdraw());
  }

  /** The most disk that the bodies can take. Throws if one is too large. */
  private measure(bodies: readonly Uint8Array[]): number {
    const { maxMessageBytes } = this.settings;
    let bytes = 0;
    for (let index = 0; index < bodies.length; index++) {
      const { length } = bodies[index] as Uint8Array;
      bytes += recordBytes(length);
      if (length <= maxMessageBytes) continue;
      const advice = "Split it, or raise maxMessageBytes.";
      throw new QueueError("TOO_LARGE", `A body of ${length} bytes is over the limit of ${maxMessageBytes}. ${advice}`);
    }
    return bytes;
  }

  private refuse(refusal: QueueError, series: Series | undefined): Promise<never> {
    if (series !== undefined) series.refusal = refusal;
    return this.calls.breather.fail(refusal);
  }

  private objection(count: number, bytes: number, persistent: boolean): QueueError | undefined {
    const { store, pager, held, ready } = this.engine;
    if (persistent && store.appendRefusal !== undefined) return store.appendRefusal;
    if (count === 0) return undefined;
    if (!store.ids.canGive(count)) {
      const advice = "Free some disk, then try again.";
      return store.failures.fatal ?? new QueueError("FULL", `No more ids could be reserved. ${advice}`);
    }
    if (!persistent && pager.memoryBytes + bytes + count * RUN_BYTES <= pager.limit) return undefined;
    if (!persistent && store.paging.spillRefusal !== undefined) return store.paging.spillRefusal;
    const { diskLimit } = this.settings;
    if (diskLimit === Number.POSITIVE_INFINITY || store.usage.diskBytesWith(bytes) <= diskLimit) return undefined;
    // An empty queue's journal and spares cannot be freed by acking, so they must not block a publish.
    if (ready + held.count === 0 && store.usage.files === 0 && bytes <= diskLimit) return undefined;
    return new QueueError("FULL", `This publish would pass the diskLimit of ${diskLimit} bytes. Ack messages first.`);
  }

  /** Frees space and reserves ids, so that a refused publish of `count` messages may succeed. Never rejects. */
  private async makeRoom(count: number): Promise<void> {
    const { store } = this.engine;
    await store.confirming?.catch(ignore);
    await this.withdraw();
    await store.makeRoom();
    if (!store.ids.canGive(count)) await store.reserveIds(count).catch(ignore);
  }

  private accept(
    bodies: readonly Uint8Array[],
    bytes: number,
    how: PublishSettings,
    series: Series | undefined,
  ): number | Promise<number> {
    const { engine, calls } = this;
    const { store } = engine;
    const firstId = store.ids.next;
    this.intake.add(bodies, how);
    calls.upkeep.noteUse();
    if (store.ids.isRunningLow) store.reserveIds(0).catch((error) => store.failures.report(error));
    const wait = how.persistent && bodies.length > 0 ? this.confirm(series) : this.backpressure();
    this.consumers.serve();
    return wait?.then(() => firstId) ?? calls.breather.pass(firstId, bodies.length, bytes);
  }

  /** A rejection is passed on only once its messages are withdrawn, so that the caller finds the queue without them. */
  private confirm(series: Series | undefined): Promise<void> | undefined {
    const group = this.engine.store.confirm();
    if (series !== undefined) this.unconfirmed.add(series);
    if (group === this.group) return this.outcome;
    this.group = group;
    this.outcome = this.outcomeOf(group);
    return this.outcome;
  }

  private async outcomeOf(group: Promise<void>): Promise<void> {
    try {
      await group;
      if (group === this.group && this.unconfirmed.size > 0) this.unconfirmed.clear();
    } catch (error) {
      for (const broken of this.unconfirmed) broken.refusal ??= error as QueueError;
      this.unconfirmed.clear();
      await this.calls.executor.runAlone(() => this.withdraw());
      throw error;
    }
  }

  /** If it fails, the log stays stalled, and the next publish or flush tries again. */
  private withdraw(): Promise<void> {
    return this.engine.withdraw().catch(ignore);
  }

  /** A transient publish has no confirm to wait for, so it waits when paging falls behind. */
  private backpressure(): Promise<void> | undefined {
    const { store, pager } = this.engine;
    const most = Math.min(Math.max(pager.limit / 4, LEAST_BACKLOG_BYTES), MOST_BACKLOG_BYTES);
    return store.usage.pendingBytes > most ? store.paging.spilling : undefined;
  }
}

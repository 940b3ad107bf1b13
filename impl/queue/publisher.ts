import { PENDING_LIMIT_BYTES } from "../costs.js";
import { QueueError } from "../errors.js";
import type { Arena } from "../files/chunks.js";
import { RUN_BYTES } from "../store/blocks/run.js";
import type { Parts } from "./engine.js";
import { PREFIX_BYTES, putRecord, recordBytes } from "../format/records.js";
import type { Breather } from "./breather.js";
import type { Consumers } from "./consumers.js";
import type { Executor } from "./executor.js";

const LEAST_BACKLOG_BYTES = 256 * 2 ** 10;
const MOST_BACKLOG_BYTES = 16 * 2 ** 20;

/** Calls that must not leave a gap: once one is refused, so are all after it. */
export interface Series {
  refusal?: QueueError;
}

/** Accepts or refuses publishes, each call as a whole. */
export class Publisher {
  /** Copies of the bodies of calls that wait for their turn. */
  queuedBytes = 0;
  private readonly transients: Arena;

  constructor(
    private readonly parts: Parts,
    private readonly executor: Executor,
    private readonly consumers: Consumers,
    private readonly breather: Breather,
  ) {
    this.transients = parts.pool.arena();
  }

  /** Gives the first id. The bodies are copied before this returns. */
  publish(bodies: readonly Uint8Array[], persistent: boolean, series?: Series): Promise<number> {
    if (series?.refusal !== undefined) throw series.refusal;
    const bytes = this.measure(bodies);
    const most = PENDING_LIMIT_BYTES + this.parts.settings.maxMessageBytes;
    if (this.parts.pendingBytes + this.queuedBytes + bytes > most) {
      const advice = "Await earlier publishes, or publish less at once.";
      return this.refuse(
        new QueueError("FULL", `More than ${most} bytes would be waiting to be written. ${advice}`),
        series,
      );
    }
    if (!this.executor.busy && this.objection(bodies.length, bytes, persistent) === undefined) {
      return Promise.resolve(this.accept(bodies, bytes, persistent));
    }
    const copies = bodies.map((body) => Buffer.from(body));
    let madeRoom = false;
    this.queuedBytes += bytes;
    return this.executor.run({
      prepare: () => {
        if (madeRoom || this.objection(copies.length, bytes, persistent) === undefined) return undefined;
        madeRoom = true;
        return this.parts.upkeep.makeRoom(copies.length);
      },
      act: () => {
        this.queuedBytes -= bytes;
        const refusal = series?.refusal ?? this.objection(copies.length, bytes, persistent);
        return refusal === undefined ? this.accept(copies, bytes, persistent) : this.refuse(refusal, series);
      },
    });
  }

  /** The most disk that the bodies can take. Throws if one is too large. */
  private measure(bodies: readonly Uint8Array[]): number {
    const { maxMessageBytes } = this.parts.settings;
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

  /** Refusals breathe too, or a loop that tries again would keep out whoever could make room. */
  private async refuse(refusal: QueueError, series: Series | undefined): Promise<never> {
    if (series !== undefined) series.refusal = refusal;
    await this.breather.pass(undefined, 1, 0);
    throw refusal;
  }

  private objection(count: number, bytes: number, persistent: boolean): QueueError | undefined {
    const { health, ledger, log, spill, pager, settings } = this.parts;
    if (persistent && (health.fatal ?? log.stalled) !== undefined) return health.fatal ?? log.stalled;
    if (ledger.nextId + count > ledger.reservedBelow) {
      return health.fatal ?? new QueueError("FULL", "No more ids could be reserved. Free some disk, then try again.");
    }
    const needsDisk = persistent || pager.memoryBytes + bytes + count * RUN_BYTES > pager.limit;
    if (!persistent && needsDisk && spill.output.stalled !== undefined) return spill.output.stalled;
    const { diskLimit } = settings;
    if (diskLimit === Number.POSITIVE_INFINITY || this.parts.diskBytes + (needsDisk ? bytes : 0) <= diskLimit) return;
    // What a drained queue still has on disk cannot be acked away, so it must not count against a publish.
    if (this.parts.ready + this.parts.held.count === 0 && this.parts.directory.files.size === 0 && bytes <= diskLimit)
      return;
    return new QueueError("FULL", `This publish would pass the diskLimit of ${diskLimit} bytes. Ack messages first.`);
  }

  private accept(bodies: readonly Uint8Array[], bytes: number, persistent: boolean): number | Promise<number> {
    const { ledger, log, pager, upkeep } = this.parts;
    const firstId = ledger.nextId;
    if (persistent) this.append(bodies);
    else this.keep(bodies);
    pager.enforce();
    if (ledger.isRunningLow) upkeep.reserveIdsAhead();
    const wait = persistent && bodies.length > 0 ? log.confirm() : this.backpressure();
    this.consumers.serve();
    return wait?.then(() => firstId) ?? this.breather.pass(firstId, bodies.length, bytes);
  }

  private append(bodies: readonly Uint8Array[]): void {
    const { ledger, lanes, log } = this.parts;
    if (lanes.head() === undefined) log.leaveFileIfDead();
    const { writer } = log;
    for (let next = 0; next < bodies.length; ) {
      const id = ledger.nextId;
      const body = bodies[next] as Uint8Array;
      const block = writer.append(id, body);
      const start = writer.chunk.used - PREFIX_BYTES - body.length;
      const count = 1 + writer.fillBlock(bodies, next + 1);
      lanes.publish(id, count, writer.chunk, start, block);
      ledger.nextId = id + count;
      next += count;
    }
  }

  private keep(bodies: readonly Uint8Array[]): void {
    const { ledger, lanes } = this.parts;
    for (const body of bodies) {
      const chunk = this.transients.reserve(PREFIX_BYTES + body.length);
      const start = chunk.used;
      chunk.used = putRecord(chunk.bytes, start, body);
      lanes.publish(ledger.nextId++, 1, chunk, start, undefined);
      chunk.release();
    }
  }

  /** A transient publish has no confirm to wait for, so it waits when paging falls behind. */
  private backpressure(): Promise<void> | undefined {
    const { directory, pager, spill } = this.parts;
    const most = Math.min(Math.max(pager.limit / 4, LEAST_BACKLOG_BYTES), MOST_BACKLOG_BYTES);
    return directory.pendingBytes > most ? spill.output.writing : undefined;
  }
}

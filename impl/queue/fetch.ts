import { asQueueError, QueueError } from "../errors.js";
import type { Chunk } from "../files/chunks.js";
import { formatName } from "../format/names.js";
import { PREFIX_BYTES } from "../format/records.js";
import { Held } from "../lanes/held.js";
import { type Block, RecordCursor, type Run, UNKNOWN_SIZE } from "../store/index.js";
import type { Delivery } from "../types.js";
import type { Engine } from "./engine.js";

export interface Want {
  readonly max: number;
  readonly maxBytes: number;
  readonly waitMs: number;
  readonly signals: readonly AbortSignal[];
  readonly hasCallersSignal: boolean;
}

/** True to go on to the next message, false to stop, or a read to wait for before trying this one again. */
type Progress = boolean | Promise<void>;

export function isAborted({ signals }: Want): boolean {
  for (const signal of signals) if (signal.aborted) return true;
  return false;
}

/** One call's deliveries. A message moves only when all of its reads are done, so a failed read loses nothing. */
export class Fetch {
  bytes = 0;
  private readonly deliveries: Delivery[] = [];
  private failure: QueueError | undefined;

  constructor(
    private readonly engine: Engine,
    private readonly want: Want,
  ) {}

  /** Takes messages until it has enough, or gives a read to wait for before it is asked again. */
  fill(): Promise<void> | undefined {
    if (this.failure !== undefined || isAborted(this.want)) return undefined;
    while (this.deliveries.length < this.want.max) {
      const progress = this.takeNext();
      if (progress === false) break;
      if (progress === true) continue;
      return progress.catch((error) => {
        this.failure = asQueueError(error);
      });
    }
    return undefined;
  }

  /** A failure after the first message ends the batch early, and is met again by the next fetch. */
  finish(): Delivery[] {
    this.engine.balanceAfterFetch();
    if (this.failure !== undefined && this.deliveries.length === 0) throw this.failure;
    return this.deliveries;
  }

  private takeNext(): Progress {
    const { lanes, held } = this.engine;
    const returned = held.returned.head();
    if (returned !== undefined) return this.fits(returned.size) && this.takeReturned(returned);
    const run = lanes.head();
    if (run === undefined || !this.fits(run.headSize)) return false;
    return run.chunk === undefined ? this.takePaged(run) : this.takeAlphas(run, run.chunk);
  }

  private wantedOf(run: Run): number {
    return Math.min(run.count, this.want.max - this.deliveries.length);
  }

  private fits(size: number): boolean {
    return this.bytes + size <= this.want.maxBytes || this.deliveries.length === 0;
  }

  private takeReturned(message: Held): Progress {
    const { held, reader } = this.engine;
    let body: Buffer;
    if (message.body !== undefined) body = message.copyBody();
    else if (message.size === 0) body = Buffer.alloc(0);
    else {
      const found = reader.findTaken(message);
      if (found === "unread") return reader.readTaken(message, held.returned.all.length > 1);
      if (found === "damaged") {
        if (this.deliveries.length > 0) return false;
        held.redeliver(message);
        return this.meetDamage(message.block as Block, [message.id]);
      }
      body = found.takeCopy();
      reader.ahead.credit++;
    }
    held.redeliver(message);
    return this.deliver(message, body, true);
  }

  private takeAlphas(run: Run, chunk: Chunk): Progress {
    const wanted = this.wantedOf(run);
    const bytesBefore = this.bytes;
    const count = this.takeBodies(run, RecordCursor.overCopy(chunk.bytes, run.start, run.id, wanted), wanted);
    this.engine.lanes.takeAlphas(count, this.bytes - bytesBefore);
    return true;
  }

  private takePaged(run: Run): Progress {
    const { lanes, reader } = this.engine;
    const found = run.headSize === 0 ? undefined : reader.find(run);
    if (found === "unread") return reader.ahead.demand();
    if (found === "damaged") return this.deliveries.length === 0 && this.takeDamaged(run);
    if (found !== undefined && run.headSize === UNKNOWN_SIZE && !this.fits(found.size)) return false;
    if (this.needsPage(1)) return this.engine.store.delta.readPage();
    const wanted = this.wantedOf(run);
    const count = this.takeBodies(run, found, this.needsPage(wanted) ? wanted - 1 : wanted);
    if (found !== undefined) reader.ahead.took(run, count);
    lanes.takePaged(count, found?.size ?? 0);
    return true;
  }

  /** Delivers the first of a run's bodies, which are empty if there is no cursor. Gives how many fitted. */
  private takeBodies(run: Run, cursor: RecordCursor | undefined, most: number): number {
    const { id, persistent, indexed, block, chunk } = run;
    let count = 0;
    let start = run.start + PREFIX_BYTES;
    do {
      const body = cursor?.take() ?? Buffer.alloc(0);
      const message = new Held(id + count, body.length, persistent, indexed, block);
      this.deliver(message, body, this.hold(message));
      if (chunk !== undefined) this.engine.held.borrow(message, chunk, start);
      start += body.length + PREFIX_BYTES;
    } while (++count < most && !cursor?.isAtEnd && this.fits(cursor?.size ?? 0));
    return count;
  }

  private takeDamaged(run: Run): Progress {
    const { lanes } = this.engine;
    if (this.needsPage(run.count)) return this.engine.store.delta.readPage();
    const block = run.block as Block;
    const ids = Array.from({ length: run.count }, (_, index) => run.id + index);
    for (const id of ids)
      this.hold(new Held(id, Math.ceil(block.length / ids.length), run.persistent, run.indexed, block));
    lanes.takePaged(ids.length, UNKNOWN_SIZE);
    return this.meetDamage(block, ids);
  }

  /** Whether taking this many messages empties q3 with delta's next page still on disk. */
  private needsPage(taken: number): boolean {
    const { delta } = this.engine.store;
    return this.engine.lanes.q3.messages === taken && delta.messages > 0 && !delta.hasPageReady;
  }

  private meetDamage(block: Block, ids: readonly number[]): false {
    const where = `${formatName(block.file.name)} is damaged in the block at byte ${block.offset}`;
    const which = ids.length === 1 ? `message ${ids[0]}` : `messages ${ids[0]} to ${ids.at(-1)}`;
    const advice = "They are now unacked: ack this error's `ids` to move on, or close the queue and run `varq repair`.";
    this.failure = new QueueError("CORRUPT", `${where}, which holds ${which}. ${advice}`, { ids });
    return false;
  }

  /** Gives whether the message may have been delivered before the open. */
  private hold(message: Held): boolean {
    const { liveness, ids } = this.engine.store;
    liveness.take(message);
    if (message.id < ids.deliveredBelow) return true;
    ids.deliveredBelow = message.id + 1;
    return false;
  }

  private deliver({ id, persistent, attempts }: Held, body: Buffer, redelivered: boolean): true {
    this.deliveries.push({ id, body, persistent, redelivered, attempts });
    this.bytes += body.length;
    return true;
  }
}

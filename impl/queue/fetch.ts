import { asQueueError, QueueError } from "../errors.js";
import { bodySizeOf, deadlineOf } from "../format/envelope.js";
import { UNKNOWN_SIZE } from "../format/frame.js";
import { formatName } from "../format/names.js";
import { PREFIX_BYTES } from "../format/records.js";
import { KIND, kindOf, mayExpire, type Stamp } from "../format/stamp.js";
import { copyBodyOf } from "../lanes/held-bodies.js";
import { type Block, Held, RecordCursor, type Run, Slabs } from "../store/index.js";
import type { Delivery } from "../types.js";
import { PlainDelivery } from "./delivery.js";
import type { Engine } from "./engine.js";

// A long batch, or a long series of expired messages, yields to the event loop after this many bytes.
const BYTES_PER_TURN = 2 * 2 ** 20;
const MESSAGE_COST_BYTES = 1024;

export interface Want {
  /** With 0, nothing is delivered, but expired messages at the head are dropped. */
  readonly max: number;
  readonly maxBytes: number;
  readonly waitMs: number;
  readonly signals: readonly AbortSignal[];
  readonly hasCallersSignal: boolean;
}

/** True to go on to the next message, false to stop, or something to wait for before trying this one again. */
type Progress = boolean | Promise<void>;
type Verdict = "deliver" | "drop" | "stop";

export function isAborted({ signals }: Want): boolean {
  for (const signal of signals) if (signal.aborted) return true;
  return false;
}

/** One call's deliveries. A message moves only when all of its reads are done, so a failed read loses nothing. */
export class Fetch {
  bytes = 0;
  expired = 0;
  /**
   * Whether the journal must be written before delivery, since a crash could otherwise miss two attempts of a message.
   */
  hasUncounted = false;
  /** The expiry time of the last message that was checked and had not expired. */
  nextDeadline = Number.POSITIVE_INFINITY;
  private readonly deliveries: Delivery[] = [];
  private readonly slabs = new Slabs();
  private failure: QueueError | undefined;
  private storedBytes = 0;
  private costAtLastTurn = 0;

  constructor(
    private readonly engine: Engine,
    private readonly want: Want,
  ) {}

  /** Takes messages until it has enough. If it gives a promise, await that and call it again. */
  fill(): Promise<void> | undefined {
    if (this.failure !== undefined || isAborted(this.want)) return undefined;
    if (this.deliveries.length === 0) {
      this.engine.pager.limitOldLoans();
      this.engine.releaseDue();
      this.slabs.expect(Math.min(this.want.max, this.engine.ready), this.want.maxBytes);
    }
    while (this.deliveries.length < this.want.max || this.want.max === 0) {
      const progress = this.cost - this.costAtLastTurn < BYTES_PER_TURN ? this.takeNext() : this.takeTurn();
      if (progress === false) break;
      if (progress === true) continue;
      return progress.catch((error) => {
        this.failure = asQueueError(error);
      });
    }
    return undefined;
  }

  /** A failure after the first message only ends the batch early. The next fetch runs into it again. */
  finish(): Delivery[] {
    this.engine.balanceAfterFetch();
    this.engine.totals.delivered += this.deliveries.length;
    if (this.failure !== undefined && this.deliveries.length === 0) throw this.failure;
    return this.deliveries;
  }

  private get cost(): number {
    return this.storedBytes + (this.deliveries.length + this.expired) * MESSAGE_COST_BYTES;
  }

  private takeTurn(): Promise<void> {
    this.costAtLastTurn = this.cost;
    return this.engine.clock.nextTurn();
  }

  private takeNext(): Progress {
    const head = this.engine.head();
    if (head === undefined || (this.want.max === 0 && !mayExpire(head.stamp))) return false;
    const isPlain = kindOf(head.stamp) === KIND.plain;
    if (head instanceof Held) return (!isPlain || this.fits(head.size)) && this.takeReturned(head);
    if (isPlain && !this.fits(head.headSize)) return false;
    return head.chunk === undefined ? this.takePaged(head, isPlain) : this.takeAlphas(head, isPlain);
  }

  /** Messages that can expire are taken one at a time, since each has its own deadline. */
  private wantedOf(run: Run): number {
    if (mayExpire(run.stamp)) return 1;
    const { max, maxBytes } = this.want;
    const wanted = Math.min(run.count, max - this.deliveries.length);
    // Only a guess, so that little is copied ahead in vain.
    return maxBytes === Infinity ? wanted : Math.min(wanted, 1 + Math.floor(maxBytes / Math.max(run.headSize, 1)));
  }

  private fits(size: number): boolean {
    return this.bytes + size <= this.want.maxBytes || this.deliveries.length === 0;
  }

  /** For a message in an envelope, whose body's size and deadline are known only once it is read. */
  private judge(stored: Buffer, stamp: Stamp): Verdict {
    const deadline = deadlineOf(stored);
    if (mayExpire(stamp) && deadline <= this.engine.clock.wallMs()) return "drop";
    this.nextDeadline = deadline;
    return this.want.max > 0 && this.fits(bodySizeOf(stored)) ? "deliver" : "stop";
  }

  private takeReturned(message: Held): Progress {
    const { held, reader, store } = this.engine;
    const isInRam = message.body !== undefined || message.size === 0;
    const found = isInRam ? undefined : reader.findHeld(message);
    if (found === "unread") return reader.readHeld(message, held.returned.size > 1);
    if (found === "damaged") {
      if (!this.mayReportDamage) return false;
      held.takeReturned(message);
      return this.meetDamage(message.block as Block, [message.id]);
    }
    const stored = found?.take() ?? copyBodyOf(message);
    const verdict = kindOf(message.stamp) === KIND.plain ? "deliver" : this.judge(stored, message.stamp);
    if (verdict === "stop") return false;
    if (found !== undefined) reader.ahead.credit++;
    this.hasUncounted ||= verdict === "deliver" && store.marks.isUncounted(message);
    held.takeReturned(message);
    this.deliverOrDrop(message, stored, verdict);
    return true;
  }

  private takeAlphas(run: Run, isPlain: boolean): Progress {
    const wanted = this.wantedOf(run);
    const cursor = RecordCursor.overAlphas(run, wanted);
    const verdict = isPlain ? "deliver" : this.judge(cursor.peek(), run.stamp);
    if (verdict === "stop") return false;
    const bytesBefore = this.storedBytes;
    const count = this.takeBodies(run, cursor, wanted, verdict);
    this.engine.lanes.takeAlphas(count, this.storedBytes - bytesBefore);
    return true;
  }

  private takePaged(run: Run, isPlain: boolean): Progress {
    const { lanes, reader, store } = this.engine;
    const found = run.headSize === 0 ? undefined : reader.find(run);
    if (found === "unread") return reader.ahead.demand();
    if (found === "damaged") return this.mayReportDamage && this.takeDamaged(run);
    const verdict = isPlain || found === undefined ? "deliver" : this.judge(found.peek(), run.stamp);
    if (verdict === "stop" || (isPlain && !this.fits(found?.size ?? 0))) return false;
    if (this.needsPage(1)) return store.delta.readPage();
    const wanted = this.wantedOf(run);
    const count = this.takeBodies(run, found, this.needsPage(wanted) ? wanted - 1 : wanted, verdict);
    if (found !== undefined) reader.ahead.took(run, count);
    lanes.takePaged(count, found?.size ?? 0);
    return true;
  }

  /** Takes up to `most` bodies from the start of a run; with no cursor, they are empty. Gives how many it took. */
  private takeBodies(run: Run, cursor: RecordCursor | undefined, most: number, verdict: Verdict): number {
    let count = 0;
    let start = run.start + PREFIX_BYTES;
    do {
      const stored = cursor?.take(this.slabs) ?? Buffer.alloc(0);
      this.takeBody(run, run.id + count, stored, start, verdict);
      start += stored.length + PREFIX_BYTES;
    } while (++count < most && !cursor?.isAtEnd && this.fits(cursor?.size ?? 0));
    return count;
  }

  /** `start` is where the body lies in the run's chunk, if it has one. */
  private takeBody(run: Run, id: number, stored: Buffer, start: number, verdict: Verdict): void {
    const message = this.hold(new Held(id, stored.length, run.stamp, run.persistent, run.indexed, run.block));
    if (run.chunk !== undefined) this.engine.held.bodies.borrow(message, run.chunk, start);
    this.deliverOrDrop(message, stored, verdict);
  }

  private takeDamaged(run: Run): Progress {
    const { lanes, store } = this.engine;
    if (this.needsPage(run.count)) return store.delta.readPage();
    const block = run.block as Block;
    const ids = Array.from({ length: run.count }, (_, index) => run.id + index);
    const size = Math.ceil(block.length / ids.length);
    for (const id of ids) this.hold(new Held(id, size, run.stamp, run.persistent, run.indexed, block));
    lanes.takePaged(ids.length, UNKNOWN_SIZE);
    return this.meetDamage(block, ids);
  }

  private get mayReportDamage(): boolean {
    return this.deliveries.length === 0 && this.want.max > 0;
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

  private hold(message: Held): Held {
    const { liveness, marks } = this.engine.store;
    liveness.take(message);
    marks.countFromLanes(message);
    return message;
  }

  private deliverOrDrop(message: Held, stored: Buffer, verdict: Verdict): void {
    const { engine } = this;
    this.storedBytes += stored.length;
    if (verdict === "drop") {
      engine.held.forget([message]);
      engine.totals.expired++;
      this.expired++;
      return;
    }
    const delivery = new PlainDelivery(message, stored, engine);
    // V8 does not inline `push` on a list that often starts empty.
    this.deliveries[this.deliveries.length] = delivery;
    this.bytes += delivery.body.length;
  }
}

import { COSTS } from "../costs.js";
import type { Chunk, ChunkPool } from "../files/chunks.js";
import { HEADER_BYTES } from "../format/frame.js";
import { pageEnd } from "../format/index-entry.js";
import { PREFIX_BYTES, sizeAt, USUAL_BLOCK_BYTES } from "../format/records.js";
import type { Stamp } from "../format/stamp.js";
import { type Block, type Move, RUN_BYTES, Run, RunList } from "../store/index.js";
import { adjoins, advance, inRam, split } from "./runs.js";

// A transient run fills one block at most, so that runs spilled from q4's tail lie back to back for read-ahead.
const MOST_TRANSIENT_RUN_BYTES = USUAL_BLOCK_BYTES - HEADER_BYTES;

/** Puts the bodies of an alpha run on disk, unless they are there already. Gives the paged-out runs that replace it. */
export type Evict = (alphas: Run) => Run[];

/** What the lanes need of delta. None of it starts I/O. */
export interface DeltaLane {
  readonly messages: number;
  append(run: Run): void;
  prepend(runs: readonly Run[]): void;
  takePage(): Run[];
  dropFrom(id: number): void;
  mostFilesFor(runs: number): number;
}

/** The five lanes and their hand-overs. Oldest to newest: q4, q3, delta, q2, q1. Every method is synchronous. */
export class Lanes {
  readonly q1 = new RunList();
  readonly q2 = new RunList();
  readonly q3 = new RunList();
  readonly q4 = new RunList();
  betas = 0;
  private alphaBytes = 0;

  constructor(
    readonly delta: DeltaLane,
    private readonly pageEntries: number,
  ) {}

  get alphas(): number {
    return this.q1.messages + this.q4.messages;
  }

  get messages(): number {
    return this.alphas + this.q2.messages + this.q3.messages + this.delta.messages;
  }

  get memoryBytes(): number {
    return this.alphaBytes + (this.q1.runs + this.q2.runs + this.q3.runs + this.q4.runs) * RUN_BYTES;
  }

  /** The RAM that moving runs from q3 and q2 into delta could free. */
  get rollableBytes(): number {
    const head = this.q3.head();
    if (head === undefined) return 0;
    const kept = this.q3.positionOf(pageEnd(head.id, this.pageEntries));
    return (this.q2.runs + this.q3.runs - kept) * RUN_BYTES;
  }

  head(): Run | undefined {
    return this.q4.head() ?? this.q3.head();
  }

  /** Adds the messages whose records were the last put into `chunk`, from `start` on. */
  publish(id: number, count: number, stamp: Stamp, chunk: Chunk, start: number, block: Block | undefined): void {
    const lane = this.q3.runs === 0 ? this.q4 : this.q1;
    const tail = lane.tail();
    this.alphaBytes += chunk.used - start;
    const follows = tail?.chunk === chunk && tail.end === start && tail.endId === id && tail.stamp === stamp;
    if (follows && (tail.persistent || chunk.used - tail.start <= MOST_TRANSIENT_RUN_BYTES)) {
      tail.count += count;
      tail.end = chunk.used;
      lane.messages += count;
      return;
    }
    const persistent = block !== undefined;
    const run = new Run(id, count, sizeAt(chunk.bytes, start), stamp, persistent, persistent, block);
    lane.push(inRam(run, chunk, start, chunk.used));
  }

  /** Drops the oldest messages, which are in q4's first run, and whose bodies come to `bodyBytes`. */
  takeAlphas(count: number, bodyBytes: number): void {
    const run = this.q4.head() as Run;
    const chunk = run.chunk as Chunk;
    const bytes = bodyBytes + count * PREFIX_BYTES;
    this.alphaBytes -= bytes;
    if (run.count === count) {
      this.q4.shift();
      chunk.release();
      return;
    }
    run.start += bytes;
    advance(this.q4, run, count, sizeAt(chunk.bytes, run.start));
  }

  /** Drops the oldest messages, which are in q3's first run. If they are the last there, delta must have its page ready. */
  takePaged(count: number, nextSize: number): void {
    const run = this.q3.head() as Run;
    if (!run.indexed) this.betas -= count;
    if (run.count > count) advance(this.q3, run, count, nextSize);
    else this.q3.shift();
    if (this.q3.runs === 0) this.refill();
  }

  refill(): void {
    if (this.delta.messages === 0) {
      while (this.q1.runs > 0) this.q4.push(this.q1.shift());
      return;
    }
    for (const run of this.delta.takePage()) this.q3.push(run);
    if (this.delta.messages === 0) while (this.q2.runs > 0) this.q3.push(this.q2.shift());
  }

  /** Pages out q1's first messages: enough to free `bytes`, but no more than one run. */
  pageOutQ1(bytes: number, evict: Evict): void {
    const run = this.q1.shift();
    const rest = split(run, (start) => start - run.start >= bytes);
    if (rest !== undefined) this.q1.unshift(rest);
    const lane = this.delta.messages > 0 ? this.q2 : this.q3;
    for (const paged of this.evict(run, evict)) {
      const tail = lane.tail();
      if (tail === undefined || !adjoins(tail, paged)) lane.push(paged);
      else {
        tail.count += paged.count;
        lane.messages += paged.count;
      }
    }
  }

  /** Pages out q4's last messages: enough to free `bytes`, but no more than one run. */
  pageOutQ4(bytes: number, evict: Evict): void {
    const run = this.q4.pop();
    const last = run.end - run.start > bytes ? split(run, (_, end) => run.end - end < bytes) : undefined;
    if (last !== undefined) this.q4.push(run);
    for (const paged of this.evict(last ?? run, evict).reverse()) {
      const head = this.q3.head();
      if (head !== undefined && adjoins(paged, head)) paged.count += this.q3.shift().count;
      this.q3.unshift(paged);
    }
  }

  /** Moves ("rolls") runs from q3 or q2 into delta, to free about `bytes`. Gives false if none may move. */
  roll(bytes: number): boolean {
    const head = this.q3.head();
    if (head === undefined) return false;
    const keptEnd = pageEnd(head.id, this.pageEntries);
    const rolled: Run[] = [];
    const freedBy = (runs: number): number => runs * RUN_BYTES - this.delta.mostFilesFor(runs) * COSTS.fileBytes;
    while ((this.q3.tail() as Run).id >= keptEnd && freedBy(rolled.length) < bytes) {
      // Whole pages only: a page split between two index files would cost two reads.
      const pageStart = pageEnd((this.q3.tail() as Run).id, this.pageEntries) - this.pageEntries;
      while ((this.q3.tail() as Run).id >= pageStart) rolled.push(this.forget(this.q3.pop()));
    }
    if (rolled.length > 0) this.delta.prepend(rolled.reverse());
    else if (this.q2.runs > 0) this.delta.append(this.forget(this.q2.shift()));
    else return false;
    return true;
  }

  purge(): void {
    for (const lane of [this.q4, this.q3, this.q2, this.q1]) while (lane.runs > 0) lane.shift().chunk?.release();
    this.delta.dropFrom(0);
    this.alphaBytes = 0;
    this.betas = 0;
  }

  /** Drops the persistent messages from `fromId` on. `outOfDelta` are the runs taken off delta's end to reach them. */
  withdraw(fromId: number, outOfDelta: readonly Run[]): void {
    for (const run of outOfDelta.toReversed()) this.q2.unshift(run);
    for (const lane of [this.q4, this.q3, this.q2, this.q1]) {
      const kept: Run[] = [];
      while ((lane.tail()?.id ?? -1) >= fromId) {
        const run = lane.pop();
        if (run.persistent) this.leaveRam(run);
        else kept.push(run);
      }
      for (const run of kept.reverse()) lane.push(run);
    }
    if (this.delta.messages === 0) while (this.q2.runs > 0) this.q3.push(this.q2.shift());
    if (this.q3.runs === 0) this.refill();
  }

  /** Points the paged-out runs outside delta at the copies that a compaction made. */
  move(move: Move): void {
    for (const lane of [this.q3, this.q2]) {
      const runs = Array.from({ length: lane.runs }, () => lane.shift());
      for (const run of runs.flatMap(move)) lane.push(run);
    }
  }

  /** If only a few alphas are left, copies them into one small chunk, to release the larger chunks that they pin. */
  shrinkWrap(pool: ChunkPool): void {
    if (this.alphaBytes === 0 || this.alphaBytes > 2 * pool.chunkBytes) return;
    const chunk = pool.take(this.alphaBytes);
    for (const lane of [this.q4, this.q1]) {
      for (let position = 0; position < lane.runs; position++) {
        const run = lane.at(position);
        const [old, start] = [run.chunk as Chunk, chunk.used];
        chunk.used += old.bytes.copy(chunk.bytes, start, run.start, run.end);
        inRam(run, chunk, start, chunk.used);
        old.release();
      }
    }
    chunk.release();
  }

  private evict(alphas: Run, evict: Evict): Run[] {
    const paged = evict(alphas);
    if (!alphas.indexed) this.betas += alphas.count;
    this.leaveRam(alphas);
    return paged;
  }

  private leaveRam(run: Run): void {
    if (run.chunk === undefined) return;
    this.alphaBytes -= run.end - run.start;
    run.chunk.release();
    run.chunk = undefined;
  }

  private forget(run: Run): Run {
    if (!run.indexed) this.betas -= run.count;
    return run;
  }
}

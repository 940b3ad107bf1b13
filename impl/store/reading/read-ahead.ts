import { ignore } from "../../errors.js";
import type { ChunkPool } from "../../files/chunks.js";
import { MOST_BLOCK_BYTES } from "../../format/records.js";
import type { Block, Load } from "../blocks/block.js";
import type { Run } from "../blocks/run.js";
import type { RunList } from "../blocks/run-list.js";
import type { Delta } from "../indexing/delta.js";
import { allocate } from "./body-memory.js";

export type PageAhead = Readonly<Pick<Delta, "page" | "pageBytes" | "mayGuess" | "guessPage" | "forgetPage">>;

// Smaller reads let checksumming overlap with the next read.
const MOST_LOAD_BYTES = 2 ** 20;
// Each read in flight may hold a file open, and a thread that the log could use.
const MOST_READS_IN_FLIGHT = 3;
const CACHED_BLOCK_BYTES = 64;

/** Reads the blocks of q3 and then of delta's first page, several at a time and before they are needed. */
export class ReadAhead {
  budgetBytes = 0;
  /** Reads saved so far. Each speculative read spends one, so read-ahead never makes more reads than none would. */
  credit = 0;
  /** In the order that they are needed. */
  private loads: Load[] = [];
  private loadedBytes = 0;
  /** Every run below this id has its block loaded or loading, or needs none. */
  private coveredId = 0;
  private readonly reads = new Set<Promise<unknown>>();
  /** After a failed read, one block is tried alone, so that a bad sector stops only its own messages. */
  private isCautious = false;

  constructor(
    private readonly q3: RunList,
    private readonly delta: PageAhead,
    private readonly pool: ChunkPool,
  ) {}

  get bytes(): number {
    return this.loadedBytes + this.delta.pageBytes;
  }

  /** Resolves when the block of q3's head has been read. */
  demand(): Promise<void> {
    const head = this.q3.head() as Run;
    this.dropBelow(head.id);
    const awaited = head.block?.cached?.load;
    if (awaited !== undefined) return awaited.done.catch(ignore);
    this.credit--;
    return this.load(this.q3, 0).done;
  }

  /** Call after taking `count` bodies from q3's head run, so that a long batch reads ahead as it goes. */
  took(head: Run, count: number): void {
    this.credit += count;
    if (head.count === count) this.advance(head.endId - 1);
  }

  /** Frees the blocks before `headId`, and starts more reads if there is room. */
  advance(headId: number): void {
    const { q3, delta } = this;
    this.dropBelow(headId);
    if (!this.cover(q3) || !this.cover(delta.page) || !delta.mayGuess(this.budgetBytes - this.bytes)) return;
    this.credit--;
    this.track(delta.guessPage());
  }

  /** Starts reads for the lane. Gives true if that covers all of its runs, and the limits allow another read. */
  private cover(lane: RunList): boolean {
    while (this.mayGuess) {
      if (this.coveredId >= (lane.tail()?.endId ?? 0)) return true;
      let position = lane.positionOf(this.coveredId);
      for (; position < lane.runs && !needsLoad(lane.at(position)); position++)
        this.coveredId = lane.at(position).endId;
      if (position === lane.runs) return true;
      if (cost(lane.at(position).block as Block) > this.budgetBytes - this.bytes) break;
      this.credit--;
      this.load(lane, position);
    }
    return false;
  }

  private dropBelow(id: number): void {
    while (this.loads.length > 0 && (this.loads[0] as Load).endId <= id) this.forget(this.loads.shift() as Load);
  }

  dropAll(): void {
    this.dropBelow(Number.POSITIVE_INFINITY);
    this.delta.forgetPage();
    this.coveredId = 0;
  }

  idle(): Promise<unknown> | undefined {
    return this.reads.size > 0 ? Promise.all(this.reads) : undefined;
  }

  private get mayGuess(): boolean {
    const hasRoom = this.budgetBytes - this.bytes >= Math.max(1, this.loadBytes);
    return hasRoom && this.credit > 0 && !this.isCautious && this.reads.size < MOST_READS_IN_FLIGHT;
  }

  private get loadBytes(): number {
    return Math.min(this.budgetBytes / 2, MOST_LOAD_BYTES);
  }

  private load(lane: RunList, position: number): Load {
    const room = this.isCautious ? 0 : Math.min(this.loadBytes, this.budgetBytes - this.bytes);
    const { blocks, bytes, endId } = neighbours(lane, position, room);
    const { file, offset } = blocks[0] as Block;
    const chunk = this.pool.takeAtLeast(blocks.reduce(addPooled, 0));
    const load: Load = { blocks, bytes, endId, chunk, done: Promise.resolve(), foundEnd: undefined };
    this.loads.splice(this.loads.findLastIndex((other) => other.endId <= endId) + 1, 0, load);
    this.loadedBytes += bytes;
    load.done = file.read(buffersFor(load), offset).then(
      (found) => {
        load.foundEnd = offset + found;
        this.isCautious = false;
      },
      (error) => {
        this.isCautious = true;
        this.coveredId = 0;
        const at = this.loads.indexOf(load);
        if (at !== -1) this.forget(this.loads.splice(at, 1)[0] as Load);
        throw error;
      },
    );
    this.track(load.done);
    return load;
  }

  private track(read: Promise<void>): void {
    const forget = (): boolean => this.reads.delete(over);
    const over: Promise<unknown> = read.then(forget, forget);
    this.reads.add(over);
  }

  private forget(load: Load): void {
    this.loadedBytes -= load.bytes;
    for (const block of load.blocks) block.cached = undefined;
    // A read that failed or is in flight leaves its chunk to the garbage collector.
    if (load.foundEnd !== undefined) load.chunk.release();
  }
}

function needsLoad(run: Run): boolean {
  return run.headSize !== 0 && run.block?.cached === undefined;
}

function cost(block: Block): number {
  return block.seal().length + CACHED_BLOCK_BYTES;
}

/** The block of the run at `position`, and those of later runs that adjoin it, in the order of the file. */
function neighbours(lane: RunList, position: number, room: number): Pick<Load, "blocks" | "bytes" | "endId"> {
  const first = (lane.at(position).block as Block).seal();
  const blocks = [first];
  let [start, end, bytes, endId] = [first.offset, first.offset + first.length, cost(first), 0];
  for (let next = position, skipped = 0; next < lane.runs && skipped <= 8 * blocks.length; next++) {
    const run = lane.at(next);
    const block = run.block as Block;
    if (block.file !== first.file) {
      skipped++;
      continue;
    }
    if (block !== blocks.at(-1)) {
      if (bytes >= room || block.cached !== undefined || bytes + cost(block) > room) break;
      // Bodies from q4's tail are spilled newest first, so the next block may lie before this one in the file.
      if (block.offset === end) end += block.length;
      else if (block.offset + block.length === start) start = block.offset;
      else break;
      blocks.push(block);
      bytes += cost(block);
    }
    endId = run.endId;
  }
  return {
    blocks: start === first.offset ? blocks : blocks.sort((a, b) => a.offset - b.offset),
    bytes,
    endId,
  };
}

/** A block this large holds one body. It is read into a buffer that is then delivered, which saves a copy. */
function isLone(block: Block): boolean {
  return block.length > MOST_BLOCK_BYTES;
}

function addPooled(bytes: number, block: Block): number {
  return isLone(block) ? bytes : bytes + block.length;
}

/** Gives each block its place in RAM, and gives the buffers to read into. */
function buffersFor(load: Load): Buffer[] {
  const { blocks, chunk } = load;
  const buffers: Buffer[] = [];
  let from = 0;
  for (const block of blocks) {
    if (!isLone(block)) {
      block.cached = { load, bytes: chunk.bytes, start: chunk.used, isOwn: false };
      chunk.used += block.length;
      continue;
    }
    if (from < chunk.used) buffers.push(chunk.view(from, chunk.used));
    from = chunk.used;
    block.cached = { load, bytes: allocate(block.length), start: 0, isOwn: true };
    buffers.push(block.cached.bytes);
  }
  if (from < chunk.used) buffers.push(chunk.view(from, chunk.used));
  return buffers;
}

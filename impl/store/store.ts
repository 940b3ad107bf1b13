import { ignore, type QueueError } from "../errors.js";
import type { Chunk } from "../files/chunks.js";
import type { Failures } from "../files/failures.js";
import { isScratch } from "../format/names.js";
import { PREFIX_BYTES } from "../format/records.js";
import type { Stamp } from "../format/stamp.js";
import type { Block } from "./blocks/block.js";
import type { Move } from "./blocks/run.js";
import type { Delta } from "./indexing/delta.js";
import type { DeltaFiles } from "./indexing/delta-cursor.js";
import type { Ids } from "./journal/ids.js";
import type { Liveness } from "./journal/liveness.js";
import type { Marks } from "./journal/marks.js";
import { Paging } from "./paging.js";
import type { PageAhead } from "./reading/read-ahead.js";
import { type Occasion, Tidier } from "./reclaiming/tidier.js";
import type { Recovered } from "./recovered.js";
import { Usage } from "./usage.js";
import { type Forget, withdraw } from "./writing/withdraw.js";

/** Receives the place of `count` new records: in `chunk` from `start` up to `chunk.used`, and in `block` on disk. */
export interface Placement {
  publish(id: number, count: number, stamp: Stamp, chunk: Chunk, start: number, block: Block | undefined): void;
}

/** The parts of `Liveness` and `Marks` through which the lanes and the queue report what happens to messages. */
export type HeldRegister = Readonly<
  Pick<Liveness, "count" | "find" | "each" | "advanceTo" | "take" | "takeAhead" | "markGone">
>;
export type MarkRegister = Pick<
  Marks,
  | ("blamedId" | "attemptsOf" | "isUncounted" | "putOnTrial")
  | ("countFromLanes" | "countAgain" | "delay" | "bury" | "revive" | "forget")
>;
/** The part of `Delta` through which the lanes move runs, and a fetch waits for the next page. */
type DeltaRegister = Readonly<Pick<Delta, "messages" | "hasPageReady">> &
  Pick<Delta, "append" | "prepend" | "takePage" | "dropFrom" | "mostFilesFor" | "readPage">;

/** The one owner of all that an open queue keeps on disk. It has no timers: it does I/O only when it is asked to. */
export class Store {
  readonly ids: Readonly<Pick<Ids, "next" | "deliveredBelow" | "isRunningLow" | "canGive" | "give">>;
  readonly liveness: HeldRegister;
  readonly marks: MarkRegister;
  /** The last two parts are only for handing to a `Reader` and a `DeltaCursor`. */
  readonly delta: DeltaRegister & PageAhead & DeltaFiles;
  readonly failures: Failures;
  readonly usage: Usage;
  readonly paging: Paging;
  readonly #own: Recovered;
  readonly #tidier: Tidier;

  constructor(recovered: Recovered) {
    this.#own = recovered;
    this.usage = new Usage(recovered);
    this.paging = new Paging(recovered);
    this.#tidier = new Tidier(recovered, this.usage, this.paging);
    this.ids = recovered.ids;
    this.liveness = recovered.liveness;
    this.marks = recovered.marks;
    this.delta = recovered.delta;
    this.failures = recovered.directory.failures;
  }

  /** Why nothing can be appended: a fatal failure, or a failed write that awaits `withdraw`. */
  get appendRefusal(): QueueError | undefined {
    return this.failures.fatal ?? this.#own.log.stalled;
  }

  /** The latest `confirm`, until it settles. */
  get confirming(): Promise<void> | undefined {
    return this.#own.log.inFlight;
  }

  get isUnproven(): boolean {
    return this.#own.log.isUnproven && this.appendRefusal === undefined;
  }

  /** Gives the bodies the next ids, and stages them in the log, each in a copy of the envelope. */
  append(envelope: Uint8Array, bodies: readonly Uint8Array[], stamp: Stamp, placement: Placement): void {
    const { ids, liveness, log } = this.#own;
    const firstId = ids.give(bodies.length);
    if (liveness.headId === firstId) log.leaveFileIfEmptied();
    const { writer } = log;
    for (let next = 0; next < bodies.length; ) {
      const body = bodies[next] as Uint8Array;
      const block = writer.append(firstId + next, body, stamp, envelope);
      const start = writer.chunk.used - PREFIX_BYTES - envelope.length - body.length;
      const count = 1 + writer.fillBlock(bodies, next + 1, envelope);
      placement.publish(firstId + next, count, stamp, writer.chunk, start, block);
      next += count;
    }
  }

  /** Resolves when everything appended so far is durable. If it rejects, `withdraw` must come before any `append`. */
  confirm(): Promise<void> {
    return this.#own.log.confirm(this.makeRoom);
  }

  /** Makes what has changed in `liveness` and `marks` durable. */
  commit(): Promise<void> {
    return this.#own.journal.commit().catch((error) => {
      this.#own.spares.dropAll();
      throw error;
    });
  }

  /** Like `commit`, but skips the journal write if the only changes are acks that a log write makes durable. */
  commitCheaply(): Promise<void> | undefined {
    const { log } = this.#own;
    const range = log.acks.offer;
    if (range === undefined) return this.commit();
    const finish = (): Promise<void> | undefined => (log.acks.isDurable(range) ? undefined : this.commit());
    return log.carrierOf(range)?.then(finish, finish) ?? finish();
  }

  /** Records the log's length at the next commit, so that damage to its end cannot be mistaken for a torn write. */
  prove(): void {
    if (this.isUnproven) this.#own.log.prove();
  }

  reserveIds(count: number): Promise<void> {
    return this.#own.ids.reserve(count, () => this.commit());
  }

  /** Frees disk space, and finishes the writes that no caller waits for. Callers share a pass that has not started. */
  reclaim(occasion: Occasion): Promise<void> {
    return this.#tidier.reclaim(occasion);
  }

  /** Whether `compactBacklog` has work left. */
  get isBacklogSparse(): boolean {
    return this.#tidier.isBacklogSparse;
  }

  /** Compacts files that were sparse at the open, and gives whether any is done. No call may use the lanes meanwhile. */
  compactBacklog(mostFiles: number, moveLanes: (move: Move) => void): Promise<boolean> {
    return this.#tidier.compactBacklog(mostFiles, moveLanes);
  }

  /** Frees all the disk space that it can. Never rejects: the caller's retry will show whether it helped. */
  readonly makeRoom = (): Promise<void> => this.reclaim("full").catch(ignore);

  /** Removes the messages whose write failed for lack of space or descriptors. */
  withdraw(forget: Forget): Promise<void> {
    return this.#tidier.pass(() => withdraw(this.#own, this.#tidier, forget));
  }

  /** Releases the disk space and buffers that only a busy queue needs, and closes the journal. */
  rest(): Promise<void> {
    return this.#tidier.rest();
  }

  /** Closes the files of bodies and index pages. Gives whether it left any open because they are in use. */
  closeIdleFiles(): boolean {
    const { directory } = this.#own;
    directory.closeIdleHandles(0);
    return [...directory.files.values()].some(({ busy }) => busy);
  }

  /** Marks every message in the lanes as gone. */
  purge(): void {
    const { ids, liveness, marks } = this.#own;
    liveness.markGoneUpTo(ids.next);
    marks.atOpen.clear();
  }

  /** From 0 up to 1. It comes from the `Disk`, so that a simulated run can be repeated. */
  random(): number {
    return this.#own.directory.disk.random() / 2 ** 32;
  }

  /** `listener` is called whenever a file is opened, which then stays open until `rest`. */
  onOpen(listener: () => void): void {
    this.#own.directory.onOpen = listener;
  }

  /** Records a clean stop. Nothing may be appended or taken afterwards. */
  async close(): Promise<void> {
    const { log, journal, directory, reclaimer } = this.#own;
    await this.#tidier.passes;
    this.failures.requireNoFatal();
    this.#own.spares.dropAll();
    await log.end.trim();
    log.prove();
    const isTidy = await directory.finishRemovals().catch(() => false);
    await journal.commitClosing(isTidy && !reclaimer.hasLeftovers);
  }

  /** Deletes the files that no later open could use, and closes all the others. */
  async release(): Promise<void> {
    const { directory, journal, spill, indexOutput } = this.#own;
    await this.#tidier.passes;
    this.#own.spares.dropAll();
    for (const file of directory.files.values()) {
      if (isScratch(file.name) || (file.name.kind === "index" && !journal.lists(file.name))) directory.discard(file);
    }
    await Promise.all([spill.output.drain(), indexOutput.drain()]);
    await Promise.all([journal.closeHandle(), directory.close()]);
  }
}

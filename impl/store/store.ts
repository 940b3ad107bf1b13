import { COSTS } from "../costs.js";
import { assume, ignore, type QueueError } from "../errors.js";
import type { Chunk } from "../files/chunks.js";
import type { Failures } from "../files/failures.js";
import { isScratch } from "../format/names.js";
import { PREFIX_BYTES } from "../format/records.js";
import type { Stamp } from "../format/stamp.js";
import type { Block } from "./blocks/block.js";
import type { Run } from "./blocks/run.js";
import type { Delta } from "./indexing/delta.js";
import type { Ids } from "./journal/ids.js";
import type { Liveness } from "./journal/liveness.js";
import type { Marks } from "./journal/marks.js";
import type { Taken } from "./journal/taken.js";
import { SMALL_QUEUE_BYTES } from "./layout.js";
import { type Occasion, Tidier } from "./reclaiming/tidier.js";
import type { Recovered } from "./recovered.js";
import { type Forget, withdraw } from "./writing/withdraw.js";

/** Is told where the records of `count` messages were put: in `chunk` from `start` to its end, and in `block`. */
export interface Placement {
  publish(id: number, count: number, stamp: Stamp, chunk: Chunk, start: number, block: Block | undefined): void;
}

/** The one owner of all that a queue keeps on disk. It has no timers: it does I/O only when it is asked to. */
export class Store<Message extends Taken> {
  readonly ids: Ids;
  readonly liveness: Liveness<Message>;
  readonly marks: Marks;
  readonly delta: Delta;
  readonly failures: Failures;
  readonly #own: Recovered<Message>;
  readonly #tidier: Tidier;

  constructor(recovered: Recovered<Message>) {
    this.#own = recovered;
    this.#tidier = new Tidier(recovered, () => this.diskBytes);
    this.ids = recovered.ids;
    this.liveness = recovered.liveness;
    this.marks = recovered.marks;
    this.delta = recovered.delta;
    this.failures = recovered.directory.failures;
  }

  /** Those that hold bodies or index pages. */
  get files(): number {
    return this.#own.directory.files.size;
  }

  /** What it keeps in RAM for files, and for what the open found of the messages in the lanes. */
  get memoryBytes(): number {
    const { files, liveness, marks } = this;
    return files * COSTS.fileBytes + liveness.goneAtOpen.count * COSTS.gapBytes + marks.atOpen.size * COSTS.markBytes;
  }

  get pendingBytes(): number {
    const { directory, log, spill } = this.#own;
    return directory.pendingBytes + log.writer.openBytes + spill.openBytes;
  }

  get diskBytes(): number {
    const { directory, journal, log, spill } = this.#own;
    return directory.diskBytes + journal.diskBytes + log.writer.openBytes + spill.openBytes;
  }

  /** The most that `diskBytes` can be once so many bytes are appended. */
  diskBytesWith(bytes: number): number {
    const { journal, segments } = this.#own;
    const widens = !journal.isWide && segments.bytes + bytes > SMALL_QUEUE_BYTES;
    return this.diskBytes + bytes + (widens ? journal.wideningBytes : 0);
  }

  /** Why nothing can be appended, until `withdraw` or for good. */
  get appendRefusal(): QueueError | undefined {
    return this.failures.fatal ?? this.#own.log.stalled;
  }

  /** Why bodies that are paged out stay in RAM. */
  get spillRefusal(): QueueError | undefined {
    return this.#own.spill.output.stalled;
  }

  /** The write of paged-out bodies that is in flight. It never rejects. */
  get spilling(): Promise<void> | undefined {
    return this.#own.spill.output.writing;
  }

  /** The last `confirm`, until it is over. */
  get confirming(): Promise<void> | undefined {
    return this.#own.log.inFlight;
  }

  get isUnproven(): boolean {
    return this.#own.log.isUnproven && this.appendRefusal === undefined;
  }

  /** Gives the bodies the next ids, and stages them in the log. */
  append(bodies: readonly Uint8Array[], stamp: Stamp, placement: Placement): void {
    const { ids, liveness, log } = this.#own;
    assume(ids.canGive(bodies.length), "ids are reserved before they are given");
    if (liveness.headId === ids.next) log.leaveFileIfEmptied();
    const { writer } = log;
    for (let next = 0; next < bodies.length; ) {
      const id = ids.next;
      const body = bodies[next] as Uint8Array;
      const block = writer.append(id, body, stamp);
      const start = writer.chunk.used - PREFIX_BYTES - body.length;
      const count = 1 + writer.fillBlock(bodies, next + 1);
      placement.publish(id, count, stamp, writer.chunk, start, block);
      ids.next = id + count;
      next += count;
    }
  }

  /** Resolves when everything appended so far is durable. If it rejects, `withdraw` must come before any `append`. */
  confirm(): Promise<void> {
    return this.#own.log.confirm(this.makeRoom);
  }

  /** Stages the bodies of transient alphas. Gives the betas that stand for them. */
  spillRun(source: "q1" | "q4", alphas: Run): Run[] {
    return this.#own.spill.addRun(source, alphas);
  }

  spillTaken(message: Message, body: Uint8Array): void {
    message.moveTo(this.#own.spill.addHeld(message.id, body, message.stamp));
  }

  /** Starts to write the staged bodies and index entries, if enough have gathered. */
  writeBehind(): void {
    this.#own.spill.output.nudge();
    this.#own.indexOutput.nudge();
  }

  /** Resolves when they have all been written, or have failed to be. */
  finishWriting(): Promise<void> {
    return this.#tidier.finishWriting();
  }

  /** Makes what has changed in `liveness` and `marks` durable. */
  commit(): Promise<void> {
    return this.#own.journal.commit().catch((error) => {
      this.#own.spares.dropAll();
      throw error;
    });
  }

  /** As `commit`, but if a write to the log has carried all that has changed, or is about to, that is enough. */
  commitCheaply(): Promise<void> | undefined {
    const { log } = this.#own;
    const range = log.acks.offer;
    if (range === undefined) return this.commit();
    const finish = (): Promise<void> | undefined => (log.acks.isDurable(range) ? undefined : this.commit());
    return log.carrierOf(range)?.then(finish, finish) ?? finish();
  }

  /** With the next commit, damage to the last confirmed messages can no longer pass for a torn write. */
  prove(): void {
    if (this.isUnproven) this.#own.log.prove();
  }

  reserveIds(count: number): Promise<void> {
    return this.ids.reserve(count, () => this.commit());
  }

  /** Gives disk back, and finishes the writes that no caller waits for. All who ask before a pass starts share it. */
  reclaim(occasion: Occasion): Promise<void> {
    return this.#tidier.reclaim(occasion);
  }

  /** Never rejects: whoever asks is about to find out whether it helped. */
  readonly makeRoom = (): Promise<void> => this.reclaim("full").catch(ignore);

  /** Takes back the messages that a shortage kept from being written. */
  withdraw(forget: Forget<Message>): Promise<void> {
    return this.#tidier.pass(() => withdraw(this.#own, this.#tidier, forget));
  }

  /** Gives back what only a busy queue needs. */
  rest(): Promise<void> {
    return this.#tidier.rest();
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

  /** Deletes what only this process could use, and lets go of every file. */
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

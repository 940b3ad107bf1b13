import type { Writable } from "node:stream";
import { asQueueError, ignore, QueueError } from "../errors.js";
import type { DiskLock } from "../files/disk.js";
import type { Parts } from "./engine.js";
import type { Body, ConsumeOptions, Delivery, FetchBatchOptions, PublishOptions, Queue, QueueStats } from "../types.js";
import {
  badArgument,
  checkCount,
  checkOptions,
  toBodies,
  toBytes,
  toIds,
  toPersistent,
  toSignals,
} from "./arguments.js";
import { Breather } from "./breather.js";
import { consumer } from "./consume.js";
import { all, Consumers } from "./consumers.js";
import { Executor } from "./executor.js";
import type { Want } from "./fetch.js";
import { Publisher, type Series } from "./publisher.js";
import { writableOf } from "./writable.js";

const ONE: Want = { max: 1, maxBytes: Infinity, waitMs: 0, signals: [], hasCallersSignal: false };
const FETCH_OPTIONS = ["maxBytes", "waitMs", "signal"];

/** Checks each call's arguments and hands it on. `Queue` says what the calls mean. */
export class OpenQueue implements Queue {
  readonly #parts: Parts;
  readonly #lock: DiskLock;
  readonly #executor = new Executor();
  readonly #consumers: Consumers;
  readonly #publisher: Publisher;
  #closing: Promise<void> | undefined;

  constructor(parts: Parts, lock: DiskLock) {
    const breather = new Breather(parts.settings.disk);
    this.#parts = parts;
    this.#lock = lock;
    this.#consumers = new Consumers(parts, this.#executor, breather);
    this.#publisher = new Publisher(parts, this.#executor, this.#consumers, breather);
  }

  publish(body: Body, options?: PublishOptions): Promise<number> {
    try {
      this.#checkOpen();
      return this.#publisher.publish([toBytes(body)], toPersistent(options));
    } catch (error) {
      return Promise.reject(error);
    }
  }

  async publishBatch(bodies: readonly Body[], options?: PublishOptions): Promise<number[]> {
    this.#checkOpen();
    if (!Array.isArray(bodies)) throw badArgument("bodies", "an array", bodies);
    const count = bodies.length;
    const firstId = await this.#publisher.publish(toBodies(bodies), toPersistent(options));
    return idsFrom(firstId, count);
  }

  writable(options?: PublishOptions): Writable {
    this.#checkOpen();
    const persistent = toPersistent(options);
    const series: Series = {};
    return writableOf((body) => {
      this.#checkOpen();
      return this.#publisher.publish([toBytes(body)], persistent, series);
    });
  }

  fetch(): Promise<Delivery | undefined> {
    return this.#closing === undefined ? this.#consumers.fetch(ONE, first) : Promise.reject(closed());
  }

  async fetchBatch(max: number, options: FetchBatchOptions = {}): Promise<Delivery[]> {
    this.#checkOpen();
    checkOptions(options, FETCH_OPTIONS);
    const { maxBytes = Infinity, waitMs = 0 } = options;
    if (typeof waitMs !== "number" || !(waitMs >= 0)) throw badArgument("waitMs", "0 or more", waitMs);
    const want = {
      max: checkCount("max", max, 1),
      maxBytes: checkCount("maxBytes", maxBytes, 0),
      waitMs,
      signals: toSignals(options),
      hasCallersSignal: options.signal !== undefined,
    };
    return this.#consumers.fetch(want, all);
  }

  consume(options: ConsumeOptions = {}): AsyncIterableIterator<Delivery> {
    this.#checkOpen();
    checkOptions(options, ["signal"]);
    return consumer(
      (want, present) =>
        this.#closing === undefined ? this.#consumers.fetch(want, present) : Promise.resolve(present([])),
      toSignals(options),
    );
  }

  ack(ids: number | readonly number[]): void {
    this.#checkOpen();
    const { held, ledger, upkeep } = this.#parts;
    ledger.ack(held.ack(toIds(ids)));
    upkeep.acked();
  }

  async requeue(ids: number | readonly number[]): Promise<void> {
    const list = [...toIds(ids)];
    return this.#inTurn(() => {
      this.#parts.held.requeue(list);
      this.#consumers.serve();
    });
  }

  async purge(): Promise<number> {
    return this.#inTurn(() => {
      const { ready, lanes, held, reader, ledger, journal, upkeep } = this.#parts;
      lanes.purge();
      held.purgeReturned();
      reader.dropAll();
      ledger.allButHeldDied();
      upkeep.schedule();
      return journal.commit().then(() => ready);
    });
  }

  async setMemoryLimit(bytes: number): Promise<void> {
    checkCount("The memory limit", bytes, 0);
    return this.#inTurn(() => {
      this.#parts.setMemoryLimit(bytes);
      return this.#parts.upkeep.finishPaging();
    });
  }

  async flush(): Promise<void> {
    return this.#inTurn(() => this.#parts.upkeep.flush());
  }

  stats(): QueueStats {
    const { lanes, held, pager, directory, ready, pendingBytes, diskBytes } = this.#parts;
    const { q1, q2, delta, q3, q4, alphas, betas } = lanes;
    const returned = held.returnedStates;
    return {
      ready,
      unacked: held.unacked,
      heldInRam: held.inRam,
      memoryBytes: pager.memoryBytes,
      pendingBytes: pendingBytes + this.#publisher.queuedBytes,
      diskBytes,
      files: directory.files.size,
      states: {
        alpha: alphas + returned.alpha,
        beta: betas + returned.beta,
        gamma: q2.messages + q3.messages - betas + returned.gamma,
        delta: delta.messages,
      },
      lanes: {
        q1: q1.messages,
        q2: q2.messages,
        delta: delta.messages,
        q3: q3.messages,
        q4: q4.messages,
        returned: held.returned.all.length,
      },
    };
  }

  close(): Promise<void> {
    if (this.#closing !== undefined) return this.#closing.catch(ignore);
    this.#closing = this.#executor.run({ act: () => this.#shutDown() });
    return this.#closing;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #shutDown(): Promise<void> {
    this.#consumers.endWaits();
    try {
      await this.#parts.upkeep.close().finally(() => this.#lock.release());
    } catch (error) {
      throw asQueueError(error);
    }
  }

  #inTurn<T>(act: () => T | Promise<T>): Promise<T> {
    this.#checkOpen();
    return this.#executor.run({ act });
  }

  #checkOpen(): void {
    if (this.#closing !== undefined) throw closed();
  }
}

function idsFrom(firstId: number, count: number): number[] {
  const ids = new Array<number>(count);
  for (let index = 0; index < count; index++) ids[index] = firstId + index;
  return ids;
}

function first(deliveries: readonly Delivery[]): Delivery | undefined {
  return deliveries[0];
}

function closed(): QueueError {
  return new QueueError("CLOSED", "The queue is closed. Open it again with openQueue.");
}

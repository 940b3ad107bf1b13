import type { Writable } from "node:stream";
import { asQueueError, ignore, QueueError } from "../errors.js";
import type { Arena } from "../files/chunks.js";
import type { DiskLock } from "../files/disk.js";
import type {
  Body,
  ConsumeOptions,
  Delivery,
  FetchBatchOptions,
  PublishOptions,
  Queue,
  QueueStats,
  Recovery,
} from "../types.js";
import {
  badArgument,
  checkCount,
  checkNoOptions,
  checkOptions,
  toBodies,
  toBytes,
  toIds,
  toPersistent,
  toSignals,
} from "./arguments.js";
import { Breather } from "./breather.js";
import type { Calls } from "./calls.js";
import { consumer } from "./consume.js";
import { all, Consumers } from "./consumers.js";
import type { Engine } from "./engine.js";
import { Executor } from "./executor.js";
import type { Want } from "./fetch.js";
import { Publisher, type Series } from "./publisher.js";
import type { Settings } from "./settings.js";
import { statsOf } from "./stats.js";
import type { Upkeep } from "./upkeep.js";
import { writableOf } from "./writable.js";

const ONE: Want = { max: 1, maxBytes: Infinity, waitMs: 0, signals: [], hasCallersSignal: false };
const FETCH_OPTIONS = ["maxBytes", "waitMs", "signal"];

/** Checks each call's arguments and hands it on. `Queue` says what the calls mean. */
export class OpenQueue implements Queue {
  readonly #engine: Engine;
  readonly #lock: DiskLock;
  readonly #calls: Calls;
  readonly #consumers: Consumers;
  readonly #publisher: Publisher;
  #closing: Promise<void> | undefined;

  constructor(
    engine: Engine,
    upkeep: Upkeep,
    transients: Arena,
    lock: DiskLock,
    settings: Settings,
    readonly recovery: Recovery,
  ) {
    this.#engine = engine;
    this.#lock = lock;
    this.#calls = { executor: new Executor(), breather: new Breather(settings.disk), upkeep };
    this.#consumers = new Consumers(engine, this.#calls, settings.disk);
    this.#publisher = new Publisher(engine, this.#calls, this.#consumers, transients, settings);
  }

  publish(body: Body, options?: PublishOptions): Promise<number> {
    try {
      this.#checkOpen();
      return this.#publisher.publish([toBytes(body)], toPersistent(options));
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  publishBatch(bodies: readonly Body[], options?: PublishOptions): Promise<number[]> {
    try {
      this.#checkOpen();
      if (!Array.isArray(bodies)) throw badArgument("bodies", "an array", bodies);
      const count = bodies.length;
      return this.#publisher.publish(toBodies(bodies), toPersistent(options)).then((id) => idsFrom(id, count));
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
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

  fetch(...extra: unknown[]): Promise<Delivery | undefined> {
    try {
      this.#checkOpen();
      if (extra.length > 0) checkNoOptions("fetch", extra);
      return this.#consumers.fetch(ONE, first);
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  fetchBatch(max: number, options: FetchBatchOptions = {}): Promise<Delivery[]> {
    try {
      this.#checkOpen();
      return this.#consumers.fetch(toWant(max, options), all);
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  consume(options: ConsumeOptions = {}): AsyncIterableIterator<Delivery> {
    this.#checkOpen();
    checkOptions(options, ["signal"]);
    return consumer(
      (want, present) =>
        this.#closing === undefined
          ? this.#consumers.fetch(want, present)
          : this.#calls.breather.after(() => present([])),
      toSignals(options),
    );
  }

  ack(ids: number | readonly number[], ...extra: unknown[]): void {
    this.#checkOpen();
    if (extra.length > 0) checkNoOptions("ack", extra);
    this.#engine.held.ack(toIds(ids));
    this.#calls.upkeep.noteUse();
  }

  requeue(ids: number | readonly number[], ...extra: unknown[]): Promise<void> {
    return this.#inTurn("requeue", extra, () => {
      const list = [...toIds(ids)];
      return () => {
        this.#engine.held.requeue(list);
        this.#consumers.serve();
      };
    });
  }

  purge(...extra: unknown[]): Promise<number> {
    return this.#inTurn("purge", extra, () => () => {
      const { ready } = this.#engine;
      const { upkeep } = this.#calls;
      this.#engine.purge();
      upkeep.noteUse();
      return upkeep.commit().then(() => ready);
    });
  }

  setMemoryLimit(bytes: number, ...extra: unknown[]): Promise<void> {
    return this.#inTurn("setMemoryLimit", extra, () => {
      checkCount("The memory limit", bytes, 0);
      return () => {
        this.#engine.setMemoryLimit(bytes);
        this.#calls.upkeep.noteUse();
        return this.#calls.upkeep.finishPaging();
      };
    });
  }

  flush(...extra: unknown[]): Promise<void> {
    return this.#inTurn("flush", extra, () => () => this.#calls.upkeep.flush());
  }

  stats(...extra: unknown[]): QueueStats {
    checkNoOptions("stats", extra);
    return statsOf(this.#engine, this.#publisher.queuedBytes);
  }

  close(...extra: unknown[]): Promise<void> {
    return this.#calls.breather.after(() => {
      checkNoOptions("close", extra);
      if (this.#closing !== undefined) return this.#closing.catch(ignore);
      this.#closing = this.#calls.executor.run({ act: () => this.#shutDown() });
      return this.#closing;
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #shutDown(): Promise<void> {
    this.#consumers.endWaits();
    try {
      await this.#calls.upkeep.close().finally(() => this.#lock.release());
    } catch (error) {
      throw asQueueError(error);
    }
  }

  /** `check` runs at once, and gives what the call does in its turn. */
  #inTurn<T>(call: string, extra: readonly unknown[], check: () => () => T | Promise<T>): Promise<T> {
    return this.#calls.breather.after(() => {
      const act = check();
      checkNoOptions(call, extra);
      this.#checkOpen();
      return this.#calls.executor.run({ act });
    });
  }

  #checkOpen(): void {
    if (this.#closing !== undefined) throw closed();
  }
}

function toWant(max: number, options: FetchBatchOptions): Want {
  checkOptions(options, FETCH_OPTIONS);
  const { maxBytes = Infinity, waitMs = 0 } = options;
  if (typeof waitMs !== "number" || !(waitMs >= 0)) throw badArgument("waitMs", "0 or more", waitMs);
  return {
    max: checkCount("max", max, 1),
    maxBytes: checkCount("maxBytes", maxBytes, 0),
    waitMs,
    signals: toSignals(options),
    hasCallersSignal: options.signal !== undefined,
  };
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

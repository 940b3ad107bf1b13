import type { Writable } from "node:stream";
import type { DiskLock } from "../files/disk.js";
import type * as api from "../types.js";
import {
  badArgument,
  checkCallback,
  checkCount,
  checkNoOptions,
  checkOptions,
  toBodies,
  toBytes,
  toIds,
} from "./arguments.js";
import { browse } from "./browse.js";
import type { Calls } from "./calls.js";
import { consumer } from "./consume.js";
import { all, Consumers } from "./consumers.js";
import type { Engine } from "./engine.js";
import type { Want } from "./fetch.js";
import { Gate } from "./gate.js";
import { toDelayMs, toPublishSettings, toReason, toSignals, toSource, toWant, toWorkSettings } from "./options.js";
import { Probation } from "./probation.js";
import { Publisher, type Series } from "./publisher.js";
import type { Settings } from "./settings.js";
import { statsOf } from "./stats.js";
import { Worker, type Workplace } from "./work.js";
import { writableOf } from "./writable.js";

const ONE: Want = { max: 1, maxBytes: Infinity, waitMs: 0, signals: [], hasCallersSignal: false };

/** Checks each call's arguments and hands it on. `Queue` says what the calls mean. */
export class OpenQueue implements api.Queue {
  readonly #engine: Engine;
  readonly #calls: Calls;
  readonly #gate: Gate;
  readonly #consumers: Consumers;
  readonly #publisher: Publisher;
  readonly #workplace: Workplace;

  constructor(
    engine: Engine,
    calls: Calls,
    lock: DiskLock,
    settings: Settings,
    readonly recovery: api.Recovery,
  ) {
    const probation = new Probation(engine.clock, engine.store.ids.next);
    if (!recovery.wasClosed) probation.begin();
    this.#engine = engine;
    this.#calls = calls;
    this.#consumers = new Consumers(engine, calls, probation);
    this.#publisher = new Publisher(engine, calls, this.#consumers, settings);
    this.#gate = new Gate(calls, this.#consumers, lock);
    this.#workplace = { queue: this, engine, probation, gate: this.#gate, trial: Promise.resolve() };
  }

  publish(body: api.Body, options?: api.PublishOptions): Promise<number> {
    try {
      this.#gate.checkOpen();
      return this.#publisher.publish([toBytes(body)], toPublishSettings(options));
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  publishBatch(bodies: readonly api.Body[], options?: api.PublishOptions): Promise<number[]> {
    try {
      this.#gate.checkOpen();
      if (!Array.isArray(bodies)) throw badArgument("bodies", "an array", bodies);
      const count = bodies.length;
      return this.#publisher.publish(toBodies(bodies), toPublishSettings(options)).then((id) => idsFrom(id, count));
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  writable(options?: api.PublishOptions): Writable {
    this.#gate.checkOpen();
    const settings = toPublishSettings(options);
    const series: Series = {};
    return writableOf((body) => {
      this.#gate.checkOpen();
      return this.#publisher.publish([toBytes(body)], settings, series);
    });
  }

  fetch(...extra: unknown[]): Promise<api.Delivery | undefined> {
    try {
      this.#gate.checkOpen();
      if (extra.length > 0) checkNoOptions("fetch", extra);
      return this.#consumers.fetch(ONE, first);
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  fetchBatch(max: number, options: api.FetchBatchOptions = {}): Promise<api.Delivery[]> {
    try {
      this.#gate.checkOpen();
      return this.#consumers.fetch(toWant(max, options), all);
    } catch (error) {
      return this.#calls.breather.fail(error);
    }
  }

  consume(options: api.ConsumeOptions = {}): AsyncIterableIterator<api.Delivery> {
    this.#gate.checkOpen();
    checkOptions(options, ["signal"]);
    return consumer(this.#gate.fetch, toSignals(options));
  }

  work(handler: api.Handler, options?: api.WorkOptions): Promise<void> {
    return this.#calls.breather.after(() => {
      this.#gate.checkOpen();
      checkCallback("The handler", handler);
      return new Worker(this.#workplace, handler, toWorkSettings(options)).run();
    });
  }

  browse(options?: api.BrowseOptions): AsyncIterableIterator<api.StoredMessage> {
    this.#gate.checkOpen();
    return browse(this.#engine, toSource(options), (look) =>
      this.#calls.breather.after(() => {
        this.#gate.checkOpen();
        this.#consumers.releaseDue();
        return this.#calls.executor.runAlone(look);
      }),
    );
  }

  ack(ids: number | readonly number[], ...extra: unknown[]): void {
    this.#gate.checkOpen();
    if (extra.length > 0) checkNoOptions("ack", extra);
    this.#engine.ack(toIds(ids));
    this.#calls.upkeep.noteUse();
  }

  requeue(ids: number | readonly number[], options?: api.RequeueOptions): Promise<void> {
    return this.#gate.move(() => {
      const [list, delayMs] = [[...toIds(ids)], toDelayMs(options)];
      return () => this.#engine.requeue(list, delayMs);
    });
  }

  bury(ids: number | readonly number[], options?: api.BuryOptions): Promise<void> {
    return this.#gate.move(() => {
      const [list, reason] = [[...toIds(ids)], toReason(options)];
      return () => this.#engine.bury(list, reason);
    });
  }

  revive(ids?: number | readonly number[], ...extra: unknown[]): Promise<number> {
    return this.#gate.move(() => {
      checkNoOptions("revive", extra);
      const list = ids === undefined ? undefined : [...toIds(ids)];
      return () => this.#engine.revive(list);
    });
  }

  purge(...extra: unknown[]): Promise<number> {
    return this.#gate.move(() => {
      checkNoOptions("purge", extra);
      this.#consumers.releaseDue();
      return () => {
        const purged = this.#engine.purge();
        return this.#calls.upkeep.commit().then(() => purged);
      };
    });
  }

  setMemoryLimit(bytes: number, ...extra: unknown[]): Promise<void> {
    return this.#gate.move(() => {
      checkCount("The memory limit", bytes, 0);
      checkNoOptions("setMemoryLimit", extra);
      return () => {
        this.#engine.setMemoryLimit(bytes);
        return this.#calls.upkeep.finishPaging();
      };
    });
  }

  flush(...extra: unknown[]): Promise<void> {
    return this.#calls.breather.after(() => {
      this.#gate.checkOpen();
      checkNoOptions("flush", extra);
      this.#publisher.retryWithdrawal();
      return this.#calls.executor.run({ act: () => this.#calls.upkeep.flush() });
    });
  }

  stats(...extra: unknown[]): api.QueueStats {
    checkNoOptions("stats", extra);
    if (!this.#gate.isClosed && !this.#calls.executor.busy) this.#consumers.releaseDue();
    return statsOf(this.#engine, this.#publisher.queuedBytes);
  }

  close(...extra: unknown[]): Promise<void> {
    return this.#calls.breather.after(() => {
      checkNoOptions("close", extra);
      return this.#gate.close();
    });
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }
}

function idsFrom(firstId: number, count: number): number[] {
  const ids = new Array<number>(count);
  for (let index = 0; index < count; index++) ids[index] = firstId + index;
  return ids;
}

function first(deliveries: readonly api.Delivery[]): api.Delivery | undefined {
  return deliveries[0];
}

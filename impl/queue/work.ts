import { codeOf, ignore, type QueueError } from "../errors.js";
import { Held } from "../store/index.js";
import type { Delivery, Handler, Queue } from "../types.js";
import { all, type Present } from "./consumers.js";
import type { Engine } from "./engine.js";
import type { Gate } from "./gate.js";
import type { WorkSettings } from "./options.js";
import type { Probation } from "./probation.js";
import { reasonOf } from "./reason.js";

const FIRST_BACKOFF_MS = 1000;
const LONGEST_BACKOFF_MS = 3600 * 1000;
const KILLED = "The process ended while this message was being handled alone, and it has no attempts left.";

/** What `work` needs of its queue. */
export interface Workplace {
  readonly queue: Pick<Queue, "ack" | "requeue" | "bury" | "flush">;
  readonly engine: Engine;
  readonly probation: Probation;
  readonly gate: Gate;
  /** The latest `trySuspect`. All of a queue's workers chain on it, so that only one suspect runs at a time. */
  trial: Promise<void>;
}

/** One call of `work`: fetches up to its concurrency, and acks, requeues or buries each message after its handler. */
export class Worker {
  private running = 0;
  private onSettled: (() => void) | undefined;
  private failure: { readonly error: unknown } | undefined;
  private readonly failed = new AbortController();
  private readonly signals: readonly AbortSignal[];

  constructor(
    private readonly place: Workplace,
    private readonly handler: Handler,
    private readonly settings: WorkSettings,
  ) {
    this.signals = [this.failed.signal, ...settings.signals];
  }

  async run(): Promise<void> {
    const { place, settings } = this;
    place.probation.concurrency += settings.concurrency;
    if (this.hasSuspect) place.probation.begin();
    while (!this.isOver) {
      if (place.probation.review()) {
        place.trial = place.trial.then(() => this.trySuspect());
        await place.trial;
      } else if (this.running >= settings.concurrency) await this.nextSettled();
      else
        for (const delivery of await this.take(settings.concurrency - this.running, Infinity))
          void this.handle(delivery);
    }
    while (this.running > 0) await this.nextSettled();
    place.probation.concurrency -= settings.concurrency;
    if (this.failure !== undefined) throw this.failure.error;
    if (!place.gate.isClosed) await place.queue.flush();
  }

  private get isOver(): boolean {
    return this.place.gate.isClosed || this.signals.some(({ aborted }) => aborted);
  }

  /**
   * Detects a crash that still closed the queue cleanly: a message was on trial, or the head has used up its attempts,
   * yet was never buried.
   */
  private get hasSuspect(): boolean {
    const { engine } = this.place;
    const head = engine.head();
    if (head === undefined) return false;
    if (engine.store.marks.blamedId >= head.id) return true;
    const attempts = head instanceof Held ? head.attempts : engine.store.marks.attemptsOf(head.id);
    return attempts >= this.settings.maxAttempts;
  }

  private nextSettled(): Promise<void> {
    return new Promise((resolve) => {
      this.onSettled = resolve;
    });
  }

  /** Handles one message alone, with its id in the journal, so that another crash can be blamed on that message. */
  private async trySuspect(): Promise<void> {
    const { engine, probation } = this.place;
    if (this.isOver || !probation.review()) return;
    const { marks } = engine.store;
    const [delivery] = await this.take(1, 0, (deliveries) => {
      marks.putOnTrial(deliveries[0]?.id);
      return deliveries;
    });
    if (delivery === undefined) return;
    if (delivery.id === marks.blamedId && delivery.attempts > this.settings.maxAttempts) {
      await this.place.queue.bury(delivery.id, { reason: KILLED }).catch((error) => this.fail(error));
    } else await this.handle(delivery);
    marks.putOnTrial(undefined);
  }

  /** Never rejects. Damaged messages are buried, so that they hold up no others. */
  private take(max: number, waitMs: number, present: Present<Delivery[]> = all): Promise<Delivery[]> {
    const { place, signals, settings } = this;
    const want = { max, maxBytes: Infinity, waitMs, signals, hasCallersSignal: settings.signals.length > 0 };
    return place.gate.fetch(want, present).catch(async (error: QueueError) => {
      if (error.ids === undefined) this.fail(error);
      else await place.queue.bury(error.ids, { reason: reasonOf(error) }).catch((cause) => this.fail(cause));
      return [];
    });
  }

  /** Never rejects. */
  private async handle(delivery: Delivery): Promise<void> {
    const { place } = this;
    const { id, attempts } = delivery;
    let thrown: { readonly error: unknown } | undefined;
    this.running++;
    try {
      await this.callHandler(delivery);
    } catch (error) {
      thrown = { error };
      this.report(error, delivery).catch(ignore);
    }
    try {
      const moves = place.gate.earlierMoves();
      if (moves !== undefined) await moves;
      if (!this.holds(id, attempts)) return;
      if (thrown === undefined) place.queue.ack(id);
      else await this.retryOrBury(id, attempts, thrown.error);
    } catch (error) {
      this.fail(error);
    } finally {
      this.running--;
      this.onSettled?.();
    }
  }

  private async report(error: unknown, delivery: Delivery): Promise<void> {
    await this.settings.onError(error, delivery);
  }

  /** Rejects at the time-out. What the handler does after that is ignored. */
  private callHandler(delivery: Delivery): unknown {
    const { timeoutMs } = this.settings;
    const context = new HandlerContext();
    if (timeoutMs === Infinity) return this.handler(delivery, context);
    return new Promise((resolve, reject) => {
      const cancel = this.place.engine.clock.after(timeoutMs, () => {
        const error = new DOMException(`The handler timed out after ${timeoutMs} ms.`, "TimeoutError");
        reject(error);
        context.controller.abort(error);
      });
      new Promise((run) => run(this.handler(delivery, context))).then(resolve, reject).finally(cancel);
    });
  }

  private async retryOrBury(id: number, attempts: number, error: unknown): Promise<void> {
    const { queue, engine } = this.place;
    const { maxAttempts, backoff } = this.settings;
    if (attempts >= maxAttempts) return queue.bury(id, { reason: reasonOf(error) });
    try {
      const delayMs = backoff ? backoff(attempts) : jitteredBackoff(attempts, engine.store.random());
      await queue.requeue(id, { delayMs });
    } catch (cause) {
      // If `backoff` throws or gives an invalid delay, the worker stops, but must not leave the message unacked.
      await queue.requeue(id).catch(ignore);
      throw cause;
    }
  }

  /** Whether this delivery is still unacked. The handler may have acked or requeued the message itself. */
  private holds(id: number, attempts: number): boolean {
    const message = this.place.engine.store.liveness.find(id);
    return !this.place.gate.isClosed && message?.state === "unacked" && message.attempts === attempts;
  }

  private fail(error: unknown): void {
    if (codeOf(error) === "CLOSED") return;
    this.failure ??= { error };
    this.failed.abort();
  }
}

/**
 * It grows tenfold, so that five attempts cover both a hiccup and an outage of minutes. The jitter keeps messages that
 * failed together from coming back together. `random` is from 0 up to 1.
 */
function jitteredBackoff(attempts: number, random: number): number {
  return Math.min(FIRST_BACKOFF_MS * 10 ** (attempts - 1), LONGEST_BACKOFF_MS) * (0.5 + random / 2);
}

/** An `AbortSignal` costs more than all the rest of a delivery, so it is made only on first use. */
class HandlerContext {
  #controller: AbortController | undefined;

  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }

  get signal(): AbortSignal {
    return this.controller.signal;
  }
}

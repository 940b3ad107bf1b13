import type { openQueue, Queue } from "../../../impl/index.js";
import { SimulatedMachine } from "../../disk/index.js";
import { optionsOf } from "../../trace/arguments.js";
import type { Step, Trace } from "../../trace/schema.js";
import { select, sizesOf } from "../../trace/steps.js";

const DIRECTORY = "/queue";
const ignore = (): void => {};

/** Plays steps with no model and no history, so that it keeps nothing of a call that has ended. */
export class Cycler {
  private readonly machine = new SimulatedMachine();
  private readonly disk = this.machine.spawn();
  /**
   * Never aborted. Like an application's shutdown signal, it outlives every call, so a listener left on it is a leak.
   */
  private readonly lasting = new AbortController();
  private queue!: Queue;
  private held: number[] = [];
  private readonly dead: number[] = [];
  private waiters: AbortController[] = [];
  private hasStandingConsumer = false;
  private failure: unknown;

  constructor(
    private readonly open: typeof openQueue,
    private readonly trace: Trace,
  ) {}

  async start(): Promise<void> {
    this.track(this.openQueue().then((queue) => (this.queue = queue)));
    await this.settle();
  }

  async repeat(steps: readonly Step[], times: number): Promise<void> {
    for (let time = 0; time < times; time++) {
      for (const step of steps) {
        if (step.op === "restart") await this.restart();
        else this.track(this.call(step));
        if (!("await" in step && step.await === false)) await this.settle(step.op === "wait" ? step.ms : 0);
      }
    }
    await this.settle();
  }

  /** Aborts the waits, then fetches and acks every ready message. */
  async empty(): Promise<void> {
    for (const waiter of this.waiters.splice(0)) waiter.abort();
    const { ready } = this.queue.stats();
    if (ready > 0) await this.repeat([{ op: "fetchBatch", max: ready }], 1);
    if (this.held.length > 0) this.queue.ack(this.held.splice(0));
  }

  /** Forgets the messages that it holds, so that they stay unacked for as long as the queue is open. */
  abandon(): void {
    this.held = [];
  }

  async restart(): Promise<void> {
    this.track(this.queue.close());
    await this.settle();
    [this.held, this.waiters] = [[], []];
    await this.start();
  }

  private openQueue(): Promise<Queue> {
    return this.open(DIRECTORY, { ...this.trace.options, disk: this.disk });
  }

  private async call(step: Step): Promise<unknown> {
    const { queue } = this;
    switch (step.op) {
      case "publish":
        return queue.publish(Buffer.alloc(step.size), optionsOf(step));
      case "publishBatch":
        return queue.publishBatch(
          sizesOf(step).map((size) => Buffer.alloc(size)),
          optionsOf(step),
        );
      case "fetch":
        return queue.fetch().then((delivery) => delivery && this.held.push(delivery.id));
      case "fetchBatch": {
        const { max, maxBytes, waitMs } = step;
        const signal = (waitMs ?? 0) > 1000 ? this.abortable() : this.lasting.signal;
        for (const { id } of await queue.fetchBatch(max, { maxBytes, waitMs, signal })) this.held.push(id);
        return;
      }
      case "consume":
        return this.consume(step.count);
      case "abort":
        return this.waiters.splice((step.nth ?? 0) % this.waiters.length, 1)[0]?.abort();
      case "ack":
      case "requeue":
      case "bury": {
        const ids = select(this.held, step);
        for (const id of ids) this.held.splice(this.held.indexOf(id), 1);
        if (ids.length === 0) return;
        if (step.op === "ack") return queue.ack(ids);
        if (step.op === "requeue") return queue.requeue(ids, { delayMs: step.delayMs });
        this.dead.push(...ids);
        return queue.bury(ids, { reason: step.reason });
      }
      case "revive": {
        const ids = step.all ? [...this.dead] : select(this.dead, step);
        for (const id of ids) this.dead.splice(this.dead.indexOf(id), 1);
        return queue.revive(ids);
      }
      case "browse":
        for await (const _ of queue.browse({ from: step.from }));
        return;
      case "clock":
        this.machine.wallMs += step.jumpMs;
        return;
      case "squeeze":
        return queue.setMemoryLimit(step.bytes);
      case "purge":
      case "flush":
        return queue[step.op]();
      case "misuse":
        return queue.requeue(2 ** 50).catch(ignore);
      case "openAgain":
        return this.openQueue().catch(ignore);
      default:
        return;
    }
  }

  /** A consumer of over 1000 messages is meant to last the whole run, so later cycles do not start another. */
  private async consume(count: number): Promise<void> {
    const isStanding = count > 1000;
    if (isStanding && this.hasStandingConsumer) return;
    this.hasStandingConsumer ||= isStanding;
    let taken = 0;
    for await (const { id } of this.queue.consume({ signal: isStanding ? this.lasting.signal : this.abortable() })) {
      this.held.push(id);
      if (++taken === count) break;
    }
    if (isStanding) this.hasStandingConsumer = false;
  }

  private abortable(): AbortSignal {
    const waiter = new AbortController();
    this.waiters.push(waiter);
    return waiter.signal;
  }

  private track(call: Promise<unknown>): void {
    call.catch((error: unknown) => (this.failure ??= error));
  }

  private async settle(ms = 0): Promise<void> {
    await this.machine.idle(ms);
    (this.machine.log as unknown[]).length = 0;
    if (this.failure) throw this.failure;
  }
}

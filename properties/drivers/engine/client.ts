// Plays the application: makes the calls, records what comes back, and abuses every buffer that it is allowed to.
import type { Queue } from "../../../impl/index.js";
import type { Delivery } from "../../../impl/types.js";
import type { StepOf } from "../../trace/schema.js";
import { select } from "../../trace/steps.js";
import { hasCode } from "./health.js";
import type { Call, History, Outcome, PublishCall, Received } from "./history.js";
import { Violation } from "./promises.js";

const SCRIBBLE = 0xdd;

/** A fetch or consumer that may outlast its step. */
export interface Waiter extends Outcome<true> {
  readonly controller: AbortController;
  readonly waitMs: number;
  readonly startedMs: number;
  /** It gave nothing or, if a consumer, ended before it had enough. */
  cameShort?: boolean;
}

export class Client {
  waiters: Waiter[] = [];
  private calls: Call[] = [];
  private handedOver: Received[] = [];
  /** The deliveries that the application knows it holds, with the bodies that it has scribbled on. */
  private readonly held = new Map<number, Buffer | undefined>();

  constructor(readonly queue: Queue) {}

  /** The calls since `forget`, as they stand now. */
  history(): History {
    return {
      calls: this.calls.map((call) => ({ ...call })),
      handedOver: [...this.handedOver],
      hasHiddenTakers: false,
    };
  }

  forget(): void {
    this.calls = [];
    this.handedOver = [];
  }

  get isAtRest(): boolean {
    return this.calls.length === 0;
  }

  get heldIds(): number[] {
    return [...this.held.keys()].sort((a, b) => a - b);
  }

  publish(call: PublishCall, step: StepOf<"publish" | "publishBatch">): void {
    const options = step.persistent === undefined ? undefined : { persistent: step.persistent };
    const bodies = call.messages.map(({ body }, at) => {
      if (step.fill === "text") return body.toString();
      // Every other body is a bare view into the middle of a larger buffer.
      const copy = Buffer.from(body);
      return (at + body.length) % 2 === 0 ? copy : new Uint8Array(copy.buffer, copy.byteOffset, copy.length);
    });
    const [first] = bodies;
    const list = [...bodies];
    this.start(call, () =>
      step.op === "publish"
        ? this.queue.publish(first as Uint8Array, options).then((id) => [id])
        : this.queue.publishBatch(list, options),
    );
    for (const body of bodies) if (typeof body !== "string") body.fill(SCRIBBLE);
    list.length = 0;
  }

  fetch(): void {
    const receive = (delivery: Delivery | undefined): Received[] => this.receive(delivery ? [delivery] : []);
    const call: Call = { kind: "fetch", max: 1, maxBytes: Number.POSITIVE_INFINITY };
    this.start(call, () => this.queue.fetch().then(receive, this.receiveDamaged));
  }

  fetchBatch({ max, maxBytes, waitMs }: Omit<StepOf<"fetchBatch">, "op">): void {
    const call: Call = { kind: "fetch", max, maxBytes: maxBytes ?? Number.POSITIVE_INFINITY };
    this.start(call, () => this.queue.fetchBatch(max, { maxBytes, waitMs }).then(this.receive, this.receiveDamaged));
  }

  waitForBatch({ max, maxBytes, waitMs = 0 }: StepOf<"fetchBatch">, nowMs: number): void {
    this.wait(waitMs, nowMs, async (signal) => {
      const batch = await this.queue.fetchBatch(max, { maxBytes, waitMs, signal });
      this.handedOver.push(...this.receive(batch));
      const bytes = batch.reduce((sum, { body }) => sum + body.length, 0);
      if (batch.length <= max && (batch.length <= 1 || bytes <= (maxBytes ?? bytes))) return batch.length > 0;
      throw new Violation("batch", `at most ${max} deliveries within maxBytes`, `${batch.length}, of ${bytes} bytes`);
    });
  }

  consume(count: number, nowMs: number): void {
    this.wait(Number.POSITIVE_INFINITY, nowMs, async (signal) => {
      let taken = 0;
      for await (const delivery of this.queue.consume({ signal })) {
        this.handedOver.push(...this.receive([delivery]));
        if (++taken === count) return true;
      }
      return false;
    });
  }

  ack(step: StepOf<"ack">, atMs: number): void {
    this.ackIds(select(this.heldIds, step), atMs, step.count === undefined);
  }

  ackIds(ids: readonly number[], atMs: number, isBare = false): void {
    if (ids.length === 0) return;
    this.release(ids);
    const call: Call = { kind: "ack", ids, atMs };
    this.calls.push(call);
    try {
      this.queue.ack(isBare ? (ids[0] as number) : [...ids]);
      call.value = true;
    } catch (error) {
      call.error = error as Error;
    }
  }

  requeue(step: StepOf<"requeue">): void {
    const ids = select(this.heldIds, step);
    if (ids.length === 0) return;
    this.release(ids);
    const argument = step.count === undefined ? (ids[0] as number) : [...ids];
    this.start({ kind: "requeue", ids }, () => this.queue.requeue(argument).then(succeeded));
  }

  purge(): void {
    this.start({ kind: "purge" }, () => this.queue.purge());
  }

  /** For the calls that give nothing back. */
  call(kind: "squeeze" | "flush" | "close", start: () => Promise<unknown>): void {
    this.start({ kind }, () => start().then(succeeded));
  }

  private start<Value>(call: Call & Outcome<Value>, start: () => Promise<Value>): void {
    this.calls.push(call);
    record(call, start);
  }

  private wait(waitMs: number, startedMs: number, run: (signal: AbortSignal) => Promise<boolean>): void {
    const waiter: Waiter = { controller: new AbortController(), waitMs, startedMs };
    this.waiters.push(waiter);
    const onEnd = (hadEnough: boolean): true => {
      waiter.cameShort = !hadEnough;
      return true;
    };
    const onError = (error: unknown): true => {
      this.handedOver.push(...this.receiveDamaged(error));
      return true;
    };
    record(waiter, () => run(waiter.controller.signal).then(onEnd, onError));
  }

  private readonly receive = (deliveries: readonly Delivery[]): Received[] =>
    deliveries.map(({ id, body, persistent, redelivered, attempts }) => {
      if (!Buffer.isBuffer(body)) throw new Violation("bytes", `message ${id} has a Buffer`, String(body));
      const copy = Buffer.from(body);
      this.held.set(id, body.fill(SCRIBBLE));
      return { id, body: copy, persistent, redelivered, attempts };
    });

  private readonly receiveDamaged = (error: unknown): Received[] => {
    if (!hasCode(error, "CORRUPT") || !error.ids?.length) throw error;
    for (const id of error.ids) this.held.set(id, undefined);
    return error.ids.map((id) => ({ id }));
  };

  private release(ids: readonly number[]): void {
    for (const id of ids) {
      const body = this.held.get(id);
      if (body && !body.equals(Buffer.allocUnsafe(body.length).fill(SCRIBBLE))) {
        throw new Violation(
          "bytes",
          `the body delivered for message ${id} is the consumer's own`,
          "the engine changed it",
        );
      }
      this.held.delete(id);
    }
  }
}

const succeeded = (): true => true;

/** Fills in the outcome when the call settles, or at once if it throws. */
export function record<Value>(outcome: Outcome<Value>, start: () => Promise<Value>): Outcome<Value> {
  const onError = (error: unknown): void => {
    outcome.error = (error ?? new Error("a rejection with no reason")) as Error;
  };
  try {
    start().then((value) => {
      if (value === undefined) onError(new Error("the call resolved with undefined"));
      else outcome.value = value;
    }, onError);
  } catch (error) {
    onError(error);
  }
  return outcome;
}

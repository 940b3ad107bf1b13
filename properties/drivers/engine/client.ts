// Acts as the application: makes the calls and logs the answers. It overwrites every buffer and array that the API lets
// it reuse, to expose an engine that keeps one.
import type { Delivery, Queue } from "../../../impl/index.js";
import {
  type Delivered,
  type EngineCall,
  type FetchCall,
  isPending,
  type PublishCall,
  record,
  type Settled,
  type Waiter,
} from "../../promises/calls.js";
import { hasCode } from "../../promises/faults.js";
import { scribbleOn } from "../../promises/integrity.js";
import { argumentOf, optionsOf } from "../../trace/arguments.js";
import type { StepOf } from "../../trace/schema.js";
import { select } from "../../trace/steps.js";
import type { LogEntry } from "./call-log.js";
import { HeldDeliveries } from "./held.js";
import type { Watcher } from "./rig.js";
import { browseAll } from "./shown.js";

const KEPT_REASON_LENGTH = 1024;

export class Client {
  waiters: Waiter[] = [];
  /** Since the last idle moment. */
  log: LogEntry[] = [];
  readonly held = new HeldDeliveries();
  /** The ids that are dead once the calls made so far have taken effect, lowest first. */
  dead: readonly number[] = [];
  /** The calls in `log`, without the takes. */
  calls: EngineCall[] = [];
  private shared = new AbortController();

  constructor(
    readonly queue: Queue,
    private readonly watcher?: Watcher,
  ) {}

  /** Begins a new log, in which the takes that are still waiting start again. */
  forget(): void {
    this.log = this.log.filter(({ call }) => call.kind === "take" && isPending(call));
    this.calls = [];
  }

  publish(call: PublishCall, step: StepOf<"publish" | "publishBatch">): void {
    const options = optionsOf(step);
    const bodies = call.messages.map(({ serial, body }) => argumentOf(step, serial, body));
    const [first] = bodies;
    const list = [...bodies];
    if (step.op === "publish")
      this.start(
        call,
        () => this.queue.publish(first as Uint8Array, options),
        (id) => [id],
      );
    else
      this.start(
        call,
        () => this.queue.publishBatch(list, options),
        (ids) => ids,
      );
    for (const body of bodies) if (typeof body !== "string") scribbleOn(body);
    list.length = 0;
    if (options?.headers) Object.assign(options.headers, { added: "after the call" });
  }

  fetch(): void {
    const call: FetchCall = { kind: "fetch", max: 1, maxBytes: Infinity };
    this.start(
      call,
      () => this.queue.fetch(),
      (delivery) => this.held.receive(delivery ? [delivery] : []),
    );
  }

  fetchBatch({ max, maxBytes, waitMs }: Omit<StepOf<"fetchBatch">, "op">): void {
    const call: FetchCall = { kind: "fetch", max, maxBytes: maxBytes ?? Infinity };
    this.start(
      call,
      () => this.queue.fetchBatch(max, { maxBytes, waitMs }),
      (batch) => this.held.receive(batch),
    );
  }

  waitForBatch({ max, maxBytes, waitMs = 0, sharesSignal }: StepOf<"fetchBatch">, nowMs: number): void {
    this.wait({ waitMs, startedMs: nowMs, controller: this.controller(sharesSignal) }, async (signal) => {
      const call: FetchCall = { kind: "take", max, maxBytes: maxBytes ?? Infinity };
      return (await this.take(call, () => this.queue.fetchBatch(max, { maxBytes, waitMs, signal }))) !== "nothing";
    });
  }

  consume({ count, sharesSignal }: StepOf<"consume">, nowMs: number): void {
    this.wait({ waitMs: Infinity, startedMs: nowMs, controller: this.controller(sharesSignal) }, async (signal) => {
      const deliveries = this.queue.consume({ signal })[Symbol.asyncIterator]();
      const next = (): Promise<Delivery[]> => deliveries.next().then(({ done, value }) => (done ? [] : [value]));
      for (let taken = 0; taken < count; taken++) {
        const got = await this.take({ kind: "take", max: 1, maxBytes: Infinity }, next);
        if (got !== "messages") return got === "damage";
      }
      await deliveries.return?.();
      return true;
    });
  }

  /** Gives the ids that it acked. */
  ack(step: StepOf<"ack">): readonly number[] {
    return this.ackIds(select(this.held.ids, step), step.count === undefined);
  }

  ackIds(ids: readonly number[], isBare = false): readonly number[] {
    if (ids.length === 0) return ids;
    this.held.release(ids);
    const call: EngineCall = { kind: "ack", ids };
    this.begin(call);
    try {
      const list = [...ids];
      this.queue.ack(isBare ? (ids[0] as number) : list);
      list.fill(-1);
      this.end(call, true);
    } catch (error) {
      this.fail(call, error);
    }
    return call.value ? ids : [];
  }

  requeue(step: StepOf<"requeue">): void {
    const ids = select(this.held.ids, step);
    if (ids.length === 0) return;
    this.held.release(ids);
    const argument = step.count === undefined ? (ids[0] as number) : [...ids];
    const { delayMs } = step;
    const options = delayMs === undefined ? undefined : { delayMs };
    this.start({ kind: "requeue", ids, delayMs }, () => this.queue.requeue(argument, options), succeeded);
    if (Array.isArray(argument)) argument.fill(-1);
  }

  /** Gives how many it buried. */
  bury({ reason, ...step }: StepOf<"bury">): number {
    const ids = select(this.held.ids, step);
    if (ids.length === 0) return 0;
    this.held.release(ids);
    this.dead = [...this.dead, ...ids].sort((a, b) => a - b);
    const argument = step.count === undefined ? (ids[0] as number) : [...ids];
    const call = { kind: "bury", ids, reason: reason?.slice(0, KEPT_REASON_LENGTH) ?? "" } as const;
    this.start(call, () => this.queue.bury(argument, reason === undefined ? undefined : { reason }), succeeded);
    if (Array.isArray(argument)) argument.fill(-1);
    return ids.length;
  }

  /** Gives the ids that it revived. */
  revive(step: StepOf<"revive">): ReadonlySet<number> {
    const ids = step.all ? undefined : select(this.dead, step);
    const revived = new Set(ids ?? this.dead);
    this.dead = this.dead.filter((id) => !revived.has(id));
    const argument = ids?.length === 1 && step.count === undefined ? ids[0] : ids && [...ids];
    this.start({ kind: "revive", ids, revivedIds: [...revived] }, () => this.queue.revive(argument), itself);
    if (Array.isArray(argument)) argument.fill(-1);
    return revived;
  }

  browse({ from = "ready" }: StepOf<"browse">): void {
    this.start({ kind: "browse", from }, () => browseAll(this.queue, from), itself);
  }

  purge(): void {
    this.start({ kind: "purge" }, () => this.queue.purge(), itself);
  }

  /** For the calls that give nothing back. */
  call(kind: "squeeze" | "flush" | "close", make: () => Promise<unknown>): void {
    this.start({ kind }, make, succeeded);
  }

  /** `read` runs in the same reaction that logs the end, so that no call can come between the two. */
  private start<Result, Value>(
    call: EngineCall & Settled<Value>,
    make: () => Promise<Result>,
    read: (result: Result) => Value,
  ): Promise<void> | undefined {
    const onError = (error: unknown): void => this.fail(call, error);
    const onResult = (result: Result): void => {
      try {
        this.end(call, read(result));
      } catch (error) {
        onError(error);
      }
    };
    this.begin(call);
    try {
      return make().then(onResult, onError);
    } catch (error) {
      return void onError(error);
    }
  }

  private enter(entry: LogEntry): void {
    this.log.push(entry);
    this.watcher?.onCall(entry);
  }

  private begin(call: EngineCall): void {
    this.enter({ call, isEnd: false });
    if (call.kind !== "take") this.calls.push(call);
  }

  private end<Value>(call: EngineCall & Settled<Value>, value: Value): void {
    if (value === undefined) throw new Error("the call resolved with undefined");
    (call as Settled<Value>).value = value;
    this.enter({ call, isEnd: true });
  }

  private fail(call: EngineCall, error: unknown): void {
    if ((call.kind === "fetch" || call.kind === "take") && hasCode(error, "CORRUPT") && error.ids?.length) {
      call.value = this.held.receiveDamaged(error.ids);
    } else call.error = (error ?? new Error("a rejection with no reason")) as Error;
    this.enter({ call, isEnd: true });
  }

  private async take(call: FetchCall, make: () => Promise<Delivery[]>): Promise<"messages" | "damage" | "nothing"> {
    await this.start(call, make, (batch): readonly Delivered[] => this.held.receive(batch));
    if (call.error) throw call.error;
    const first = call.value?.[0];
    return first === undefined ? "nothing" : first.body ? "messages" : "damage";
  }

  private controller(isShared = false): AbortController {
    if (this.shared.signal.aborted) this.shared = new AbortController();
    return isShared ? this.shared : new AbortController();
  }

  private wait(waiter: Waiter, run: (signal: AbortSignal) => Promise<boolean>): void {
    this.waiters.push(waiter);
    record(waiter, async () => {
      waiter.cameShort = !(await run(waiter.controller.signal));
      return true;
    });
  }
}

const itself = <Value>(value: Value): Value => value;
const succeeded = (): true => true;

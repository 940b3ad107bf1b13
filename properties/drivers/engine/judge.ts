// Takes a history through the model in call order, and holds each result against the model's. It pages nothing:
// order, bytes and flags are the same under any paging, so this works with calls in flight and on a failing disk.
import { QueueError } from "../../../impl/errors.js";
import * as model from "../../../model/index.js";
import { describeBody } from "./bodies.js";
import type { Effects } from "./effects.js";
import { describeError, type Health, hasCode, isHealthy, requireCause } from "./health.js";
import { type Call, type FetchCall, type History, isPending, type PublishCall, type Received } from "./history.js";
import type { Ledger } from "./ledger.js";
import { listIds, requireAtLeast, requireAtMost, requireEqual, Violation } from "./promises.js";

export function requireBytes(ledger: Ledger, received: Received): void {
  const sent = ledger.sent.get(received.id);
  if (sent === undefined || received.body === undefined) return;
  if (!received.body.equals(sent.body)) {
    const expected = `message ${received.id} has ${describeBody(sent.body, received.body)}`;
    throw new Violation("bytes", expected, describeBody(received.body, sent.body));
  }
  requireEqual("bytes", `persistent of message ${received.id}`, sent.persistent, received.persistent);
}

export function requireFlag(expected: model.Message, redelivered: boolean): void {
  if (expected.redelivered === "maybe") return;
  requireEqual("flags", `redelivered of message ${expected.id}`, expected.redelivered, redelivered);
}

const isFirstDelivery = (received: Received): boolean => received.body === undefined || received.attempts === 1;

/** Of the messages that are published or first delivered. */
function firstIds(calls: readonly Call[], handedOver: readonly Received[]): number[] {
  const published = calls.flatMap((call) => (call.kind === "publish" ? (call.value ?? call.presumedIds ?? []) : []));
  const fetched = calls.flatMap((call) => (call.kind === "fetch" ? (call.value ?? []) : []));
  return published.concat([...fetched, ...handedOver].filter(isFirstDelivery).map(({ id }) => id));
}

export class Judge {
  private readonly handedOver: Received[];

  constructor(
    private readonly ledger: Ledger,
    private readonly history: History,
    private readonly health: Health,
    private readonly effects: Effects,
  ) {
    this.handedOver = [...history.handedOver];
  }

  run(): void {
    const later = [...this.history.calls];
    this.serveWaiters(later);
    for (let call = later.shift(); call; call = later.shift()) {
      this.judge(call);
      this.serveWaiters(later);
    }
    for (const received of this.handedOver) this.deliver(received);
  }

  private apply(step: model.Step): void {
    this.ledger.queue = this.effects.add(step);
  }

  private judge(call: Call): void {
    if (call.error instanceof QueueError) this.effects.errors.push(`${call.kind} gave ${call.error.code}`);
    if (call.error && call.kind !== "publish") requireCause(call.kind, call.error, this.health);
    if (call.kind === "publish") this.publish(call);
    else if (call.kind === "fetch") this.fetch(call);
    else if (call.kind === "purge") this.purge(call);
    else if (call.kind === "requeue") this.apply(model.requeue(this.ledger.queue, this.unackedAmong(call.ids)));
    else if (call.kind === "ack" && call.value) {
      for (const id of call.ids) this.ledger.ackedAtMs.set(id, call.atMs);
      this.apply(model.ack(this.ledger.queue, this.unackedAmong(call.ids)));
    } else if ((call.kind === "flush" || call.kind === "close") && call.value) {
      this.apply(model.flush(this.ledger.queue));
      this.ledger.ackedAtMs.clear();
    }
  }

  private publish(call: PublishCall): void {
    const { ledger } = this;
    const { messages, refusal, error } = call;
    if (refusal) {
      if (isPending(call) || hasCode(error, refusal)) return;
      if (error && !isHealthy(this.health)) return;
      throw new Violation("typedErrors", `publish fails with ${refusal}`, error ? describeError(error) : "success");
    }
    // Whether diskLimit called for a refusal is the disk invariants' to say.
    if (hasCode(error, "FULL") && isHealthy(this.health)) return;
    if (error && !hasCode(error, "FULL")) requireCause("publish", error, this.health);
    const ids = call.value ?? call.presumedIds;
    if (ids === undefined) {
      for (const sent of messages) ledger.doubts.push({ sent });
      return;
    }

    requireEqual("ids", "ids given", messages.length, ids.length);
    const publications = messages.map((sent, at) => {
      const id = ids[at] as number;
      if (!(id > ledger.highestId) || (call.value && !Number.isSafeInteger(id))) {
        throw new Violation("ids", `a safe integer above ${ledger.highestId}`, String(id));
      }
      ledger.highestId = id;
      ledger.sent.set(id, sent);
      this.effects.published.push(id);
      return { id, persistent: sent.persistent, empty: sent.body.length === 0 };
    });
    this.apply(model.publish(ledger.queue, publications));
    if (!call.value || !messages[0]?.persistent) return;
    if (call.afterFailedSync) throw new Violation("failedSync", "a rejection", `${listIds(ids)} confirmed`);
    this.apply(model.confirm(ledger.queue, ledger.highestId));
  }

  private fetch(call: FetchCall): void {
    const { ledger, health } = this;
    if (call.error) {
      if (health.hasFailed || health.isDamaged) return;
      throw new Violation("fullDisk", "the fetch succeeds", describeError(call.error));
    }
    let [count, bytes] = [0, 0];
    const fits = ({ id }: model.Message): boolean =>
      count === 0 || (count < call.max && bytes + ledger.sizeOf(id) <= call.maxBytes);
    if (call.value === undefined) {
      // A crash cut it off, but later calls came after it all the same.
      for (; ledger.head && fits(ledger.head); count++) bytes += ledger.sizeOf(this.takeHead().id);
      return;
    }
    for (const received of call.value) {
      this.deliver(received);
      count++;
      bytes += received.body?.length ?? 0;
    }
    if (call.value[0]?.body !== undefined) requireAtMost("batch", "deliveries", call.max, count);
    if (count > 1) requireAtMost("batch", "bytes", call.maxBytes, bytes);
    const { head } = ledger;
    if (head === undefined || !fits(head) || this.history.hasHiddenTakers) return;
    if (count === 0) throw new Violation("order", `message ${head.id}`, "nothing");
    if (isHealthy(health)) throw new Violation("batch", `message ${head.id} too`, `only ${count} deliveries`);
  }

  private purge(call: Call & { kind: "purge" }): void {
    const { ledger } = this;
    const isCutOff = isPending(call);
    const { hasHiddenTakers } = this.history;
    if (hasHiddenTakers && call.value !== undefined) while (ledger.readyCount > call.value) this.takeHead();
    const dropped = model.ready(ledger.queue);
    const before = ledger.queue.undurablePurges;
    this.apply(model.purge(ledger.queue));
    if (isCutOff && !hasHiddenTakers && isHealthy(this.health)) return;
    ledger.queue = { ...ledger.queue, undurablePurges: before };
    if (call.value === undefined) {
      for (const { id } of dropped) ledger.doubt(id);
    } else if (!this.health.isDamaged) {
      requireAtLeast("counts", "messages purged", dropped.length, call.value);
      requireAtMost("counts", "messages purged", dropped.length + ledger.doubts.length, call.value);
    }
  }

  /** A waiter may take the head at any time that it is the head, so taking it at the first chance is as good as any. */
  private serveWaiters(later: readonly Call[]): void {
    for (;;) {
      const at = this.handedOver.findIndex((received) => this.isDue(received, later));
      if (at === -1) return;
      this.deliver(this.handedOver.splice(at, 1)[0] as Received);
    }
  }

  private isDue(received: Received, later: readonly Call[]): boolean {
    const { id } = received;
    const { head } = this.ledger;
    if (id === head?.id) return received.body === undefined || received.attempts === head.attempts + 1;
    // The model learns of a message in doubt only by its delivery. It is the head once nothing older is still to come.
    if (!this.ledger.isInDoubt(received) || (head !== undefined && head.id < id)) return false;
    const others = this.handedOver.filter((other) => other !== received);
    return isFirstDelivery(received) && !firstIds(later, others).some((other) => other <= id);
  }

  private deliver(received: Received): void {
    const { ledger } = this;
    const { id } = received;
    ledger.resolveDoubt(received);
    const isReady = (): boolean => model.ready(ledger.queue).some((message) => message.id === id);
    // Damage may hide which of the messages in a stretch of the log were still live.
    if (received.body === undefined) {
      if (!this.health.isDamaged) throw new Violation("typedErrors", "the fetch succeeds", `CORRUPT for message ${id}`);
      this.effects.errors.push(`message ${id} is CORRUPT`);
      if (!isReady()) return;
    }
    if (this.history.hasHiddenTakers && isReady()) while (ledger.head?.id !== id) this.takeHead();
    if (ledger.head?.id !== id) {
      throw new Violation("order", ledger.head ? `message ${ledger.head.id}` : "nothing", `message ${id}`);
    }
    const expected = this.takeHead();
    this.effects.delivered.push(expected);
    if (received.body === undefined) return;
    requireBytes(ledger, received);
    requireFlag(expected, received.redelivered);
    if (!ledger.optional.has(id))
      requireEqual("flags", `attempts of message ${id}`, expected.attempts, received.attempts);
  }

  private takeHead(): model.Message & { state: model.State } {
    const fetched = model.fetch(this.ledger.queue);
    this.apply(fetched);
    return fetched.delivery as model.Message & { state: model.State };
  }

  /** The model never held a damaged message that was no longer live. */
  private unackedAmong(ids: readonly number[]): number[] {
    const unacked = new Set(this.ledger.queue.unacked.map(({ id }) => id));
    return ids.filter((id) => unacked.has(id));
  }
}

import * as model from "../../../model/index.js";
import { couldBe, type Received, type Sent } from "./history.js";

/** A message that a failed publish or purge may or may not have left in the queue. */
export interface Doubt {
  readonly sent: Sent;
  /** Known only if it was purged. */
  readonly id?: number;
}

/** The model's queue, with what the model leaves out: the bytes, the clock, and calls that failed. */
export class Ledger {
  sent = new Map<number, Sent>();
  doubts: Doubt[] = [];
  /** Messages that came out of doubt. Nothing was confirmed about them, so any recovery may lack them. */
  optional = new Set<number>();
  /** When each ack that is not yet durable was made. */
  ackedAtMs = new Map<number, number>();
  highestId = -1;

  constructor(public queue: model.Queue) {}

  clone(): Ledger {
    const { sent, doubts, optional, ackedAtMs, highestId } = this;
    return Object.assign(new Ledger(this.queue), {
      sent: new Map(sent),
      doubts: [...doubts],
      optional: new Set(optional),
      ackedAtMs: new Map(ackedAtMs),
      highestId,
    });
  }

  readonly sizeOf = (id: number): number => this.sent.get(id)?.body.length ?? 0;

  bytesOf(messages: model.Messages): number {
    return messages.reduce((sum, { id }) => sum + this.sizeOf(id), 0);
  }

  /** What the model would deliver next. */
  get head(): model.Message | undefined {
    return this.queue.returned[0] ?? this.queue.q4[0] ?? this.queue.q3[0];
  }

  get readyCount(): number {
    const { returned, q4, q3, delta, q2, q1 } = this.queue;
    return returned.length + q4.length + q3.length + delta.length + q2.length + q1.length;
  }

  doubt(id: number): void {
    this.doubts.push({ id, sent: this.sent.get(id) as Sent });
  }

  isInDoubt(received: Received): boolean {
    return this.findDoubt(received) !== -1;
  }

  /** If `received` is a message in doubt, makes it ready in its place by id. */
  resolveDoubt(received: Received): void {
    const { id } = received;
    const at = this.findDoubt(received);
    if (at === -1) return;
    const [{ sent }] = this.doubts.splice(at, 1) as [Doubt];
    const { persistent } = sent;
    const message: model.Message = {
      id,
      persistent,
      empty: sent.body.length === 0,
      inRam: true,
      indexed: persistent,
      redelivered: "maybe",
      attempts: 0,
    };
    const q4 = model.byId(model.ready(this.queue), [message]);
    this.queue = { ...this.queue, returned: [], q4, q3: [], delta: [], q2: [], q1: [] };
    this.sent.set(id, sent);
    this.optional.add(id);
    this.highestId = Math.max(this.highestId, id);
  }

  private findDoubt(received: Received): number {
    const isKnown = this.sent.has(received.id);
    return this.doubts.findIndex((doubt) =>
      isKnown ? doubt.id === received.id : doubt.id === undefined && couldBe(received, doubt.sent),
    );
  }
}

import { COSTS } from "../costs.js";
import type { Arena, Chunk } from "../files/chunks.js";
import { envelopeOf, NO_ENVELOPE } from "../format/envelope.js";
import { PREFIX_BYTES, putRecord, sizeAt } from "../format/records.js";
import { KIND, type Kind, type Stamp, stampOf, timeOf } from "../format/stamp.js";
import type { Block, Placement } from "../store/index.js";
import { Held } from "../store/index.js";
import type { Engine } from "./engine.js";
import type { PublishSettings } from "./options.js";

/** What each message takes in storage beside its body and its record's own framing. */
export function envelopeBytes(settings: PublishSettings): number {
  return kindFor(settings) === KIND.plain ? 0 : COSTS.envelopeBytes + Buffer.byteLength(settings.headers);
}

/** Stamps the messages of a publish that was accepted, and puts them in the lanes or among the delayed. */
export class Intake {
  private readonly transients: Arena;
  private readonly delayed: Placement = { publish: (...placed) => this.park(...placed) };

  constructor(private readonly engine: Engine) {
    this.transients = engine.pool.arena();
  }

  add(bodies: readonly Uint8Array[], settings: PublishSettings): void {
    const { engine } = this;
    const { persistent, headers, delayMs, ttlMs } = settings;
    const nowMs = engine.clock.wallMs();
    const kind = kindFor(settings);
    const stamp = stampOf(nowMs + delayMs, kind);
    const envelope = kind === KIND.plain ? NO_ENVELOPE : envelopeOf(nowMs, nowMs + ttlMs, headers);
    const placement = kind === KIND.delayed ? this.delayed : engine.lanes;
    if (persistent) engine.store.append(envelope, bodies, stamp, placement);
    else this.keep(envelope, bodies, stamp, placement);
    engine.totals.published += bodies.length;
    engine.balance();
  }

  private keep(envelope: Uint8Array, bodies: readonly Uint8Array[], stamp: Stamp, placement: Placement): void {
    const { ids } = this.engine.store;
    for (const body of bodies) {
      const chunk = this.transients.reserve(PREFIX_BYTES + envelope.length + body.length);
      const start = chunk.used;
      chunk.used = putRecord(chunk.bytes, start, envelope, body);
      placement.publish(ids.give(1), 1, stamp, chunk, start, undefined);
      chunk.release();
    }
  }

  /** Adds delayed messages. Only transient ones keep their body in RAM, since persistent ones are in the log. */
  private park(id: number, count: number, stamp: Stamp, chunk: Chunk, start: number, block: Block | undefined): void {
    const { held } = this.engine;
    const persistent = block !== undefined;
    const dueAt = timeOf(stamp);
    for (let index = 0, at = start; index < count; index++) {
      const message = new Held(id + index, sizeAt(chunk.bytes, at), stamp, persistent, persistent, block);
      held.addDelayed(message, dueAt);
      if (!persistent) held.bodies.keep(message, chunk, at + PREFIX_BYTES);
      at += PREFIX_BYTES + message.size;
    }
  }
}

export function kindFor({ headers, delayMs, ttlMs }: PublishSettings): Kind {
  if (delayMs > 0) return KIND.delayed;
  if (ttlMs < Infinity) return KIND.expiring;
  return headers === "" ? KIND.plain : KIND.withHeaders;
}

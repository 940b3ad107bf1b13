import { ChunkPool } from "../files/chunks.js";
import { KIND, LATEST_MS, stampOf } from "../format/stamp.js";
import { Held, RecordCursor, Run } from "../store/index.js";
import { PlainDelivery } from "./delivery.js";
import { Fetch } from "./fetch.js";

const kept: unknown[] = [];

/**
 * Keeps one object of each class that a drained queue has none of. When a collection finds no object of a class, V8
 * discards the compiled code that uses it, and the next burst of messages runs slowly until that is compiled again.
 */
export function keepSpecimens(): void {
  if (kept.length > 0) return;
  const stamp = stampOf(LATEST_MS, KIND.plain);
  const run = new Run(0, 1, 0, stamp, false, false, undefined);
  run.chunk = new ChunkPool().take(0);
  const fetch = new Fetch(undefined as never, undefined as never);
  const message = new Held(0, 0, stamp, false, false, undefined);
  const delivery = new PlainDelivery(message, Buffer.alloc(0), { deliveredBelow: 0, openedAtMs: 0 });
  kept.push(run, fetch, message, delivery, RecordCursor.overAlphas(run, 1));
}

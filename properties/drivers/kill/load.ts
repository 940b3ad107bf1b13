import { setImmediate, setTimeout } from "node:timers/promises";
import { openQueue, type QueueOptions } from "../../../impl/index.js";
import type { spec } from "../../../model/index.js";
import { Draw } from "../../disk/draw.js";
import type { Delivered } from "../../promises/calls.js";
import { deliveredOf } from "../engine/shown.js";
import { bodyFor } from "./bodies.js";
import type { Note } from "./notes.js";

export interface Load {
  readonly directory: string;
  readonly seed: number;
  readonly firstSerial: number;
}

const PUBLISHERS = 3;

/** Mostly small, so that files roll, pages are written and space is reclaimed before the process is killed. */
export function drawOptions(draw: Draw): QueueOptions {
  return {
    memoryLimit: draw.among([0, 20_000, 1_000_000, undefined]),
    pageEntries: draw.among([1, 4, 64, undefined]),
    segmentBytes: draw.among([1024, 4096, 4096, 65_536, 2 ** 20, undefined]),
    readAheadBytes: draw.among([0, undefined]),
  };
}

/** Publishes, consumes, requeues, squeezes and flushes, all at once, and never ends. `note` must write synchronously. */
export async function runLoad({ directory, seed, firstSerial }: Load, note: (note: Note) => void): Promise<void> {
  const draw = new Draw(seed);
  const largestBody = draw.among([40, 600, 600, 20_000]);
  const largestFetch = draw.among([2, 16, 64]);
  // The chance that a consumer fetches. When it is low the backlog grows, so that kills find delta and index files in
  // use.
  const appetite = draw.among([0.02, 0.2, 1]);
  let nextSerial = firstSerial;
  let nextKey = 0;
  const held: number[] = [];
  note({ kind: "opening" });
  const queue = await openQueue(directory, drawOptions(draw));
  note({ kind: "opened" });

  async function noted(call: spec.Call, make: () => Promise<Partial<spec.Answer> | undefined>): Promise<void> {
    const key = nextKey++;
    note({ kind: "start", key, call });
    note({ kind: "end", key, outcome: "done", ...(await make()) });
  }

  function publish(): Promise<void> {
    const persistent = draw.chance(0.85);
    const serials = Array.from({ length: draw.among([1, 1, 3, 12]) }, () => nextSerial++);
    const messages = serials.map((serial) => ({ serial, body: bodyFor(serial, draw.below(largestBody)), persistent }));
    const bodies = messages.map(({ body }) => body);
    return noted({ op: "publish", messages }, async () => ({
      ids: await (bodies.length > 1
        ? queue.publishBatch(bodies, { persistent })
        : queue.publish(bodies[0] as Buffer, { persistent }).then((id) => [id])),
    }));
  }

  async function consume(): Promise<void> {
    if (!draw.chance(appetite)) return setTimeout(1);
    const max = 1 + draw.below(largestFetch);
    let batch: Delivered[] = [];
    await noted({ op: "fetch", max, waits: true }, async () => {
      batch = (await queue.fetchBatch(max, { waitMs: 5 })).map(deliveredOf);
      return batch.length > 0 ? { received: batch, mayBeShort: true } : { outcome: "refused" };
    });
    for (const { id } of batch) held.push(id);
    // Some stay unacked for long, which leaves old files sparse and calls for compaction.
    const handles = held.splice(draw.below(held.length / 4));
    const op = draw.chance(0.1) ? "requeue" : "ack";
    if (handles.length > 0) await noted({ op, handles }, async () => void (await queue[op](handles)));
  }

  async function tend(): Promise<void> {
    await consume();
    if (draw.chance(0.05)) await queue.setMemoryLimit(draw.among([0, 20_000, 1_000_000]));
    if (draw.chance(0.3)) await noted({ op: "flush" }, async () => void (await queue.flush()));
  }

  async function repeat(work: () => Promise<void>): Promise<void> {
    for (;;) await work().then(() => setImmediate());
  }

  await Promise.all([...Array.from({ length: PUBLISHERS }, () => publish), consume, tend].map(repeat));
}

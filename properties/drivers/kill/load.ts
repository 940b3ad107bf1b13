import { setImmediate, setTimeout } from "node:timers/promises";
import { openQueue, type QueueOptions } from "../../../impl/index.js";
import { Draw } from "../../disk/draw.js";
import { bodyFor, serialOf } from "./bodies.js";
import type { Entry } from "./journal.js";

export interface Load {
  readonly directory: string;
  readonly seed: number;
  readonly firstSerial: number;
}

const PUBLISHERS = 3;

/** Mostly small, so that files roll, pages are written and space is reclaimed within a short life. */
export function drawOptions(draw: Draw): QueueOptions {
  return {
    memoryLimit: draw.among([0, 20_000, 1_000_000, undefined]),
    pageEntries: draw.among([1, 4, 64, undefined]),
    segmentBytes: draw.among([1024, 4096, 4096, 65_536, 2 ** 20, undefined]),
    readAheadBytes: draw.among([0, undefined]),
  };
}

/** Publishes, consumes, requeues, squeezes and flushes, all at once, and never ends. `note` must write synchronously. */
export async function runLoad({ directory, seed, firstSerial }: Load, note: (entry: Entry) => void): Promise<void> {
  const draw = new Draw(seed);
  const largestBody = draw.among([40, 600, 600, 20_000]);
  const largestFetch = draw.among([2, 16, 64]);
  // With a small appetite the backlog grows, so that kills find delta and index files in use.
  const appetite = draw.among([0.02, 0.2, 1]);
  let nextSerial = firstSerial;
  const unflushed: number[] = [];
  const held: { id: number; serial: number }[] = [];
  note({ event: "opening" });
  const queue = await openQueue(directory, drawOptions(draw));
  note({ event: "opened" });

  async function publish(): Promise<void> {
    const serials = Array.from({ length: draw.among([1, 1, 3, 12]) }, () => nextSerial++);
    const bodies = serials.map((serial) => bodyFor(serial, draw.below(largestBody)));
    const persistent = draw.chance(0.85);
    if (persistent) note({ event: "publishing", serials, sizes: bodies.map(({ length }) => length) });
    const ids = await (bodies.length > 1
      ? queue.publishBatch(bodies, { persistent })
      : queue.publish(bodies[0] as Buffer, { persistent }).then((id) => [id]));
    note(persistent ? { event: "confirmed", serials, ids } : { event: "sawId", id: ids.at(-1) as number });
  }

  async function consume(): Promise<void> {
    if (!draw.chance(appetite)) return setTimeout(1);
    for (const { id, body } of await queue.fetchBatch(1 + draw.below(largestFetch), { waitMs: 5 })) {
      const serial = serialOf(body);
      if (serial === undefined) throw new Error(`id ${id} was delivered with bytes that nobody published`);
      held.push({ id, serial });
    }
    // Some stay unacked for long, which leaves old files sparse and calls for compaction.
    const done = held.splice(draw.below(held.length / 4));
    const ids = done.map(({ id }) => id);
    if (done.length === 0) return;
    note({ event: "sawId", id: Math.max(...ids) });
    if (draw.chance(0.1)) return queue.requeue(ids);
    const serials = done.map(({ serial }) => serial);
    note({ event: "acking", serials });
    queue.ack(ids);
    unflushed.push(...serials);
  }

  async function tend(): Promise<void> {
    await consume();
    if (draw.chance(0.05)) await queue.setMemoryLimit(draw.among([0, 20_000, 1_000_000]));
    if (draw.chance(0.7)) return;
    const serials = unflushed.splice(0);
    await queue.flush();
    note({ event: "acksFlushed", serials });
  }

  async function repeat(work: () => Promise<void>): Promise<void> {
    for (;;) await work().then(() => setImmediate());
  }

  await Promise.all([...Array.from({ length: PUBLISHERS }, () => publish), consume, tend].map(repeat));
}

import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { openQueue, type PublishOptions, type Queue } from "../../../../impl/index.js";
import type { OpenStore } from "./store.js";

// Each way of draining flushes once a window, because each peer commits once a window.

type Take = (body: Buffer) => void;

export async function publishBatches(
  queue: Queue,
  windows: Iterable<Buffer[]>,
  options?: PublishOptions,
): Promise<void> {
  for (const bodies of windows) await queue.publishBatch(bodies, options);
}

/** Fetches, acks and flushes one window. Gives whether it held any message. */
export async function drainBatch(queue: Queue, window: number, take: Take): Promise<boolean> {
  const batch = await queue.fetchBatch(window);
  for (const { body } of batch) take(body);
  if (batch.length > 0) queue.ack(batch.map(({ id }) => id));
  await queue.flush();
  return batch.length > 0;
}

export async function drainBatches(queue: Queue, window: number, take: Take): Promise<void> {
  while (await drainBatch(queue, window, take));
}

async function publishSingles(queue: Queue, windows: Iterable<Buffer[]>): Promise<void> {
  for (const bodies of windows) {
    if (bodies.length === 1) await queue.publish(bodies[0] as Buffer);
    else await Promise.all(bodies.map((body) => queue.publish(body)));
  }
}

export async function drainSingles(queue: Queue, window: number, take: Take): Promise<void> {
  let taken = 0;
  for (let delivery = await queue.fetch(); delivery; delivery = await queue.fetch()) {
    take(delivery.body);
    queue.ack(delivery.id);
    if (++taken % window === 0) await queue.flush();
  }
  await queue.flush();
}

function* flatten(windows: Iterable<Buffer[]>): Generator<Buffer> {
  for (const bodies of windows) yield* bodies;
}

function publishStream(queue: Queue, windows: Iterable<Buffer[]>): Promise<void> {
  return pipeline(Readable.from(flatten(windows)), queue.writable());
}

async function drainStream(queue: Queue, window: number, take: Take): Promise<void> {
  const { ready } = queue.stats();
  if (ready === 0) return;
  let taken = 0;
  for await (const delivery of queue.consume()) {
    take(delivery.body);
    queue.ack(delivery.id);
    if (++taken === ready) break;
    if (taken % window === 0) await queue.flush();
  }
  await queue.flush();
}

function through(publish: typeof publishSingles, drain: typeof drainSingles): OpenStore {
  return async ({ directory }) => {
    const queue = await openQueue(directory);
    return {
      publish: (windows) => publish(queue, windows),
      drain: (window, take) => drain(queue, window, take),
      close: () => queue.close(),
    };
  };
}

export const openBatches: OpenStore = through(publishBatches, drainBatches);
export const openSingles: OpenStore = through(publishSingles, drainSingles);
export const openStreams: OpenStore = through(publishStream, drainStream);

import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { type Delivery, openQueue, type PublishOptions, type Queue } from "../../../../impl/index.js";
import type { JobQueue, Site, Store, Take } from "./store.js";

// Each way of draining flushes once a window, because each peer commits once a window.

export async function publishBatches(
  queue: Queue,
  windows: Iterable<Buffer[]>,
  options?: PublishOptions,
): Promise<void> {
  for (const bodies of windows) await queue.publishBatch(bodies, options);
}

async function takeBatch(queue: Queue, window: number, take: Take): Promise<boolean> {
  const batch = await queue.fetchBatch(window);
  for (const { body } of batch) take(body);
  if (batch.length > 0) queue.ack(batch.map(({ id }) => id));
  return batch.length > 0;
}

/** Fetches, acks and flushes one window. Gives whether it held any message. */
export async function drainBatch(queue: Queue, window: number, take: Take): Promise<boolean> {
  const any = await takeBatch(queue, window, take);
  await queue.flush();
  return any;
}

async function steadyBatches(queue: Queue, windows: Iterable<Buffer[]>, take: Take): Promise<void> {
  for (const bodies of windows) {
    await takeBatch(queue, bodies.length, take);
    await Promise.all([queue.publishBatch(bodies), queue.flush()]);
  }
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

async function steadySingles(queue: Queue, windows: Iterable<Buffer[]>, take: Take): Promise<void> {
  for (const bodies of windows) {
    for (let taken = 0; taken < bodies.length; taken++) {
      const { id, body } = (await queue.fetch()) as Delivery;
      take(body);
      queue.ack(id);
    }
    await Promise.all([...bodies.map((body) => queue.publish(body)), queue.flush()]);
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

function through(publish: typeof publishSingles, drain: typeof drainSingles, steady?: typeof steadySingles) {
  return async ({ directory }: Site): Promise<Store> => {
    const queue = await openQueue(directory);
    return {
      publish: (windows) => publish(queue, windows),
      steady: steady && ((windows, take) => steady(queue, windows, take)),
      drain: (window, take) => drain(queue, window, take),
      close: () => queue.close(),
    };
  };
}

export const openBatches = through(publishBatches, drainBatches, steadyBatches);
export const openSingles = through(publishSingles, drainSingles, steadySingles);
export const openStreams = through(publishStream, drainStream);

export async function openClients({ directory }: Site): Promise<JobQueue> {
  const queue = await openQueue(directory);
  async function consume(done: (body: string) => void): Promise<void> {
    for await (const { id, body } of queue.consume()) {
      queue.ack(id);
      await queue.flush();
      done(body.toString());
    }
  }
  return {
    publish: (body) => queue.publish(body),
    consume(consumers, done) {
      for (let started = 0; started < consumers; started++) void consume(done);
    },
    close: () => queue.close(),
  };
}

export async function openWork({ directory }: Site): Promise<JobQueue> {
  const queue = await openQueue(directory);
  const stop = new AbortController();
  let working: Promise<void> | undefined;
  return {
    publish: (body, headers) => queue.publish(body, { headers }),
    consume(concurrency, done) {
      const handle = async ({ body, headers }: Delivery): Promise<void> => done(body.toString(), headers);
      working = queue.work(handle, { concurrency, signal: stop.signal });
    },
    async settle() {
      stop.abort();
      await working;
      await queue.flush();
    },
    close: () => queue.close(),
  };
}

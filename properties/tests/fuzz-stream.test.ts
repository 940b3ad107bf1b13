// `writable` under generated chunks, limits and faults. A trace publishes only by calls.
import { finished } from "node:stream/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { simulatedQueue, texts } from "./support/queues.js";

const OPTIONS = { segmentBytes: 1024, diskLimit: 8192, maxMessageBytes: 9000 };
const chunk = fc.record({
  size: fc.oneof({ weight: 4, arbitrary: fc.nat(200) }, fc.nat(10_000)),
  pauseMs: fc.constantFrom(undefined, undefined, undefined, 0, 2),
});
const scenario = fc.record({
  chunks: fc.array(chunk, { minLength: 2, maxLength: 8 }),
  fault: fc.option(fc.record({ kind: fc.constantFrom("refusedWrite", "tooManyFiles"), after: fc.nat(8) }), { freq: 2 }),
  latencyMs: fc.constantFrom(0, 1),
});

/** Gives the code that the stream failed with, if any. */
async function check({ chunks, fault, latencyMs }) {
  const { queue, machine, open } = await simulatedQueue(OPTIONS);
  machine.setLatency(latencyMs);
  if (fault) machine.arm(fault);
  const bodies = chunks.map(({ size }, at) => `${at}`.padEnd(size));
  const stream = queue.writable();
  const ended = finished(stream).catch((error) => error);
  for (const [at, { pauseMs }] of chunks.entries()) {
    stream.write(bodies[at]);
    if (pauseMs !== undefined) await machine.idle(pauseMs);
  }
  stream.end();
  const error = await machine.settle(ended);
  machine.heal();
  if (error) await machine.settle(queue.close().catch(() => {}));
  else machine.crash({ by: "power", seed: 0 });
  const kept = texts(await machine.settle(open().then((reopened) => reopened.fetchBatch(Infinity))));
  expect(kept).toEqual(error ? bodies.slice(0, Math.min(kept.length, bodies.length - 1)) : bodies);
  return error?.code;
}

test("a stream finishes once every chunk is durable, or fails and leaves no gap", async () => {
  const codes = new Set();
  const property = fc.asyncProperty(scenario, async (drawn) => void codes.add(await check(drawn)));
  await fc.assert(property, { seed: 1, numRuns: 60 });
  expect(codes).toEqual(new Set([undefined, "FULL", "IO", "TOO_LARGE"]));
});

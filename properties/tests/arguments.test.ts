// The arguments that traces cannot say, or do not vary enough. A stream gives no ids, and a trace has one directory.
import { join } from "node:path";
import { finished } from "node:stream/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { argumentOf } from "../trace/arguments.js";
import { sometimes, texts } from "../trace/generate/choices.js";
import { failure, simulatedQueue, temporaryDirectory } from "./support/queues.js";

const encodings = fc.constantFrom("utf8", "utf-8", "utf16le", "latin1", "ascii", "base64", "base64url", "hex");
const views = fc.constantFrom(undefined, "whole", "offset", "shared", "foreign");
const chunks = fc.oneof(
  fc.record({ text: fc.oneof(texts, fc.base64String(), fc.constant("00ff1a")), encoding: sometimes(50, encodings) }),
  fc.record({ bytes: fc.uint8Array().map(Buffer.from), view: views }),
);

test("each chunk of a writable() is one message, whatever its form and encoding", async () => {
  const streams = fc.record({
    written: fc.array(chunks),
    fallback: sometimes(40, encodings),
    persistent: fc.constantFrom(undefined, true, false),
    isCorked: fc.boolean(),
  });
  const property = fc.asyncProperty(streams, async ({ written, fallback, persistent, isCorked }) => {
    const { queue, machine, open } = await simulatedQueue();
    const stream = queue.writable({ persistent });
    if (fallback) stream.setDefaultEncoding(fallback);
    if (isCorked) stream.cork();
    for (const { text, encoding, bytes, view } of written)
      stream.write(text ?? argumentOf({ view }, 0, bytes), encoding);
    await finished(stream.end());
    const bodies = written.map(({ text, encoding, bytes }) => bytes ?? Buffer.from(text, encoding ?? fallback));
    const survivors = await open(machine.image({ by: "power", seed: 0, survival: { sectors: "none" } }));
    const bodiesOf = async (from) => (await from.fetchBatch(Infinity)).map(({ body }) => body);
    expect(await bodiesOf(queue)).toEqual(bodies);
    expect(await bodiesOf(survivors)).toEqual(persistent === false ? [] : bodies);
  });
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("text counts toward diskLimit in bytes, in bodies and in headers", async () => {
  const property = fc.asyncProperty(texts, fc.boolean(), async (text, isHeader) => {
    const long = text.repeat(Math.ceil(1000 / text.length));
    const diskLimit = 200 * Buffer.byteLength(long);
    const { queue } = await simulatedQueue({ diskLimit, segmentBytes: 1024 });
    const batch = queue.publishBatch(Array(201).fill(isHeader ? "" : long), { headers: isHeader ? { long } : {} });
    await expect(batch).rejects.toEqual(failure("FULL", "diskLimit"));
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a queue's directory may have any name", async () => {
  const parent = await temporaryDirectory();
  const odd = fc.constantFrom(" ", "%20", "#", "?", "*", "\\", "\n", ".log", ".journal", "1-", "$&");
  const names = fc.string({
    unit: fc.oneof(odd, fc.string({ unit: "grapheme", minLength: 1, maxLength: 1 })),
    minLength: 1,
  });
  for (const [at, name] of fc.sample(names, { seed: 1, numRuns: 12 }).entries()) {
    const directory = join(parent, String(at), name);
    const queue = await openQueue(directory);
    await queue.publish(name);
    await queue.close();
    const reopened = await openQueue(`${directory}/`);
    expect(String((await reopened.fetch()).body)).toBe(name);
    await reopened.close();
  }
});

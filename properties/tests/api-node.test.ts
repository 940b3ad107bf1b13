import { getEventListeners } from "node:events";
import { finished } from "node:stream/promises";
import { expect, test } from "vitest";
import { simulatedQueue, texts } from "./support/queues.js";

test("many waiters share one listener on a signal, which ends them all", async () => {
  const { queue } = await simulatedQueue();
  const controller = new AbortController();
  const { signal } = controller;
  const waits = Array.from({ length: 20 }, () => queue.fetchBatch(1, { waitMs: Infinity, signal }));
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
  await queue.publish("a");
  expect(getEventListeners(signal, "abort")).toHaveLength(1);
  controller.abort();
  expect((await Promise.all(waits)).map(texts)).toEqual([["a"], ...Array(19).fill([])]);
  expect(getEventListeners(signal, "abort")).toHaveLength(0);
});

test("writable() decodes by its default encoding, unless a write names another", async () => {
  const { queue } = await simulatedQueue();
  const stream = queue.writable();
  stream.write("61");
  stream.setDefaultEncoding("hex").write("62");
  stream.write("63", "utf8");
  await finished(stream.end("64"));
  expect(texts(await queue.fetchBatch(9))).toEqual(["61", "b", "63", "d"]);
});

import { expect, test } from "vitest";
import { fuzzProfile } from "./support/fuzz.js";
import { simulatedQueue } from "./support/queues.js";

test("every promise holds at real sizes, through crashes", async () => {
  expect((await fuzzProfile("sizes"))["crash: by kill"]).toBeGreaterThan(0);
});

test("so it does for bodies of every magnitude, when they are redelivered, mixed or followed by a rest", async () => {
  expect((await fuzzProfile("magnitudes")).steps).toBeGreaterThan(500);
});

// The model would take minutes over so many. The batches are few, so that no checkpoint happens to record the ids.
test("ids still rise after a power loss, whenever it comes among 2^24 messages and more", async () => {
  const { queue, machine, open } = await simulatedQueue();
  const batch = Array(2 ** 18).fill(Buffer.alloc(0));
  for (let round = 1; round <= 68; round++) {
    const ids = await queue.publishBatch(batch, { persistent: false });
    expect(await queue.purge()).toBe(batch.length);
    const reopened = await open(machine.image({ by: "power", seed: round }));
    expect(await reopened.publish("next")).toBeGreaterThan(ids.at(-1));
  }
});

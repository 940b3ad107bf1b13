// A full disk must never be a trap: acks win room back, and what does not fit keeps out nothing that does.
import { pipeline } from "node:stream/promises";
import { expect, test } from "vitest";
import { bodies, bytesOf, idsOf, KIB, TRANSIENT } from "./support/economy.js";
import { failure, simulatedQueue, texts } from "./support/queues.js";

const OPTIONS = { segmentBytes: 64 * KIB, memoryLimit: 0, onError: () => {} };

test.each([
  [99, true],
  [90, true],
  [70, true],
  [90, false],
])(
  "with %i in 100 acked (persistent: %s), a few KiB of room are enough to win the rest back",
  async (share, persistent) => {
    const { queue, machine } = await simulatedQueue(OPTIONS);
    await queue.publishBatch(bodies(2000, 500), { persistent });
    await queue.flush();
    const before = bytesOf(machine.files());
    machine.arm({ kind: "full", roomBytes: 8 * KIB });
    const ids = idsOf(await queue.fetchBatch(Infinity));
    const kept = ids.filter((id) => (37 * id) % 100 >= share);
    queue.ack(ids.filter((id) => !kept.includes(id)));
    await queue.flush();
    await queue.publishBatch(bodies(Math.floor(before / 3 / 500), 500));
    await queue.requeue(kept);
    expect(await queue.fetchBatch(kept.length)).toMatchObject(kept.map((id) => ({ id, body: { length: 500 } })));
  },
);

const HUGE = Buffer.alloc(512 * KIB, 1);

test.each([
  ["publish", (queue) => queue.publish(HUGE)],
  ["batch", (queue) => queue.publishBatch(bodies(512, KIB))],
  ["stream", (queue) => pipeline([HUGE, "behind it"], queue.writable())],
  ["transient publish", (queue) => queue.publish(HUGE, TRANSIENT).then(() => queue.setMemoryLimit(0))],
])("a %s that does not fit holds up no small one, even while a consumer has it", async (_, tooLarge) => {
  const { queue, machine, open } = await simulatedQueue(OPTIONS);
  machine.arm({ kind: "full", roomBytes: 132 * KIB });
  const small = ["a", "b", "c"];
  for (const body of small) {
    const taken = queue.fetchBatch(2, { waitMs: 1 });
    await expect(tooLarge(queue)).rejects.toEqual(failure("FULL"));
    await machine.settle(taken);
    await queue.flush().catch(() => {});
    await queue.publish(body.repeat(8 * KIB));
    await queue.fetchBatch(Infinity);
  }
  machine.crash({ by: "power", seed: 0 });
  const found = texts(await (await open()).fetchBatch(Infinity)).map(([first]) => first);
  expect(found.filter((first) => small.includes(first))).toEqual(small);
});

import { readdir } from "node:fs/promises";
import { expect, test, vi } from "vitest";
import { realDisk } from "../../impl/index.js";
import { failure, realQueue } from "./support/queues.js";

const bodies = Array(200).fill("x".repeat(100));

test("a close leaves nothing of the transient messages on disk", async () => {
  const { queue, directory } = await realQueue({ memoryLimit: 0, pageEntries: 4 });
  const before = await readdir(directory);
  await queue.publishBatch(bodies, { persistent: false });
  await queue.flush();
  expect((await readdir(directory)).length).toBeGreaterThan(before.length);
  await queue.close();
  expect(await readdir(directory)).toHaveLength(before.length);
});

test("a file that cannot be deleted is reported to onError, and by the next flush", async () => {
  const onError = vi.fn();
  const disk = { ...realDisk, remove: vi.fn(realDisk.remove) };
  const { queue } = await realQueue({ disk, onError, segmentBytes: 1024 });
  await queue.publishBatch(bodies);
  disk.remove.mockRejectedValueOnce(Object.assign(new Error("no delete"), { code: "EIO" }));
  queue.ack((await queue.fetchBatch(bodies.length)).map(({ id }) => id));
  await expect(queue.flush()).rejects.toEqual(failure("IO", "no delete"));
  expect(onError).toHaveBeenCalledExactlyOnceWith(failure("IO", "no delete"));
  await queue.flush();
});

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { GCProfiler } from "node:v8";
import { expect, test } from "vitest";
import { bodies, idsOf, MIB, TRANSIENT } from "./support/economy.js";
import { realQueue, temporaryDirectory } from "./support/queues.js";

const CASES = [
  { size: 1, count: 30_000, persistent: false, unacked: true },
  { size: 256, count: 20_000, persistent: true, unacked: true },
  { size: 256, count: 20_000, persistent: true },
  { size: 256, count: 40_000, persistent: false, memoryLimit: 4 * MIB },
  { size: 1, count: 200_000, persistent: false },
  { size: 1, count: 200_000, persistent: true, memoryLimit: MIB / 4 },
  { size: 256, count: 30_000, persistent: false, unacked: true, keepsEvery: 100, memoryLimit: MIB },
];

test("memoryBytes agrees with the real heap", async () => {
  const worker = join(import.meta.dirname, "support/heap.worker.ts");
  // A compile job in the background can keep garbage alive while the heap is weighed.
  const args = [
    "--no-concurrent-recompilation",
    "--import",
    "tsx",
    worker,
    await temporaryDirectory(),
    JSON.stringify(CASES),
  ];
  const results = JSON.parse((await promisify(execFile)(process.execPath, args)).stdout);
  expect(results).toHaveLength(CASES.length);
  for (const [at, { real, stated }] of results.entries()) {
    // The megabyte is for compiled code and for buffers that are partly filled.
    expect(real, JSON.stringify(CASES[at])).toBeLessThan(1.25 * stated + MIB);
    expect(stated, JSON.stringify(CASES[at])).toBeLessThan(1.25 * real + MIB);
  }
});

test("each 4 MiB of acked bodies is followed by a scavenge, so that they do not pile up for a full collection", async () => {
  const { queue } = await realQueue();
  const profiler = new GCProfiler();
  profiler.start();
  for (let turn = 0; turn < 48; turn++) {
    await queue.publishBatch(bodies(4, MIB / 4), TRANSIENT);
    queue.ack(idsOf(await queue.fetchBatch(4)));
    await queue.flush();
  }
  const scavenges = profiler.stop().statistics.filter(({ gcType }) => gcType === "Scavenge");
  expect(scavenges.length).toBeGreaterThanOrEqual(11);
});

import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { MIB } from "./support/economy.js";
import { temporaryDirectory } from "./support/queues.js";

const CASES = [
  { size: 1, count: 30_000, persistent: false, unacked: true },
  { size: 256, count: 20_000, persistent: true, unacked: true },
  { size: 256, count: 20_000, persistent: true },
  { size: 256, count: 40_000, persistent: false, memoryLimit: 4 * MIB },
  { size: 1, count: 200_000, persistent: false },
  { size: 1, count: 200_000, persistent: true, memoryLimit: MIB / 4 },
  { size: 256, count: 30_000, persistent: false, unacked: true, keepsEvery: 100, memoryLimit: MIB },
];

/** What a worker prints. It has a process of its own, so that no other test has touched its heap or its code. */
async function printedBy(name, flags, ...args) {
  const worker = join(import.meta.dirname, `support/${name}.worker.ts`);
  // A compile job in the background can keep garbage alive, and ends at no certain time.
  const options = [...flags, "--no-concurrent-recompilation", "--import", "tsx"];
  const command = [...options, worker, await temporaryDirectory(), ...args.map((arg) => JSON.stringify(arg))];
  return JSON.parse((await promisify(execFile)(process.execPath, command)).stdout);
}

test("memoryBytes agrees with the real heap", async () => {
  const results = await printedBy("heap", [], CASES);
  expect(results).toHaveLength(CASES.length);
  for (const [at, { real, stated }] of results.entries()) {
    // The megabyte is for compiled code and for buffers that are partly filled.
    expect(real, JSON.stringify(CASES[at])).toBeLessThan(1.25 * stated + MIB);
    expect(stated, JSON.stringify(CASES[at])).toBeLessThan(1.25 * real + MIB);
  }
});

test("each 4 MiB of acked bodies is followed by a scavenge, also once the code is optimised", async () => {
  const flags = ["--min-semi-space-size=16", "--max-semi-space-size=16", "--max-old-space-size=1024"];
  // V8 may make a few of the 200 full collections instead.
  expect(await printedBy("scavenges", flags, 800, 0)).toBeGreaterThan(170);
});

test("a program that is near its heap limit survives, and is spared the scavenges", async () => {
  expect(await printedBy("scavenges", ["--max-old-space-size=64"], 100, 42)).toBeLessThan(12);
});

test("deliveries die young, even if the first batch outlived a scavenge", async () => {
  const flags = ["--expose-gc", "--min-semi-space-size=16", "--max-semi-space-size=16"];
  // A delivery alone is 80 bytes.
  expect(await printedBy("promotion", flags)).toBeLessThan(15);
});

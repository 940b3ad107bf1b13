// What the real disk does differently while it has lately been quick. Its clock is played, so no test here is timed.

import fs from "node:fs";
import { syncBuiltinESMExports } from "node:module";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { openQueue, realDisk } from "../../impl/index.js";
import { failure, temporaryDirectory } from "./support/queues.js";
import { playClock } from "./support/real-clock.js";
import { watchSyncs, writesThrough } from "./support/real-syncs.js";

const PAGE = 4096;
const MIB = 2 ** 20;

async function openLog() {
  const path = join(await temporaryDirectory(), "log");
  const file = await realDisk.open(path, { mode: "create", writeThrough: true, isSoleWriter: true });
  onTestFinished(() => file.close());
  return { path, file };
}

async function isWrittenHere(file, bytes = 100) {
  const write = file.write([Buffer.alloc(bytes)], 0);
  const first = await Promise.race([write, Promise.resolve("pending")]);
  await write;
  return first !== "pending";
}

async function becomeQuick(file) {
  while (!(await isWrittenHere(file)));
}

const takesDirectWrites = (path) => [0xef53, 0x58465342].includes(fs.statfsSync(path).type);

/** Collects the syncs and the positions of direct writes on the thread pool, and fails the write at `failing`. */
function watchPool(failing = -1) {
  const [calls, { write, fdatasync }] = [[], fs];
  vi.spyOn(fs, "fdatasync").mockImplementation((...args) => fdatasync(...args, calls.push("sync")));
  vi.spyOn(fs, "write").mockImplementation((...args) => {
    calls.push(args[4]);
    if (writesThrough(args[0])) calls.push("sync");
    return args[4] === failing ? args.at(-1)(new Error("no room")) : write(...args);
  });
  syncBuiltinESMExports();
  onTestFinished(() => syncBuiltinESMExports(vi.restoreAllMocks()));
  return calls;
}

describe.runIf(process.platform === "linux")("a quick disk", () => {
  test("takes small writes on the calling thread, but not before it has shown its pace, nor after a slow one", async () => {
    const clock = playClock();
    const { file } = await openLog();
    clock.stepMs = 2;
    for (let left = 20; left > 0; left--) expect(await isWrittenHere(file)).toBe(false);
    clock.stepMs = 0.05;
    await becomeQuick(file);
    expect(await isWrittenHere(file, MIB)).toBe(false);
    clock.stepMs = 2;
    await isWrittenHere(file);
    clock.stepMs = 0.05;
    for (let left = 10; left > 0; left--) expect(await isWrittenHere(file)).toBe(false);
    await becomeQuick(file);
    clock.pass(5000);
    expect(await isWrittenHere(file)).toBe(false);
  });

  test("holds what was written, and has synced it, whichever way each write went", async () => {
    const clock = playClock();
    const hasUnsynced = watchSyncs();
    const { path, file } = await openLog();
    const source = Buffer.from(Uint32Array.from({ length: 2 * MIB }, (_, at) => Math.imul(at, 0x9e3779b1)).buffer);
    const bytes = fc.oneof(
      { weight: 30, arbitrary: fc.integer({ min: 1, max: 2 * PAGE }) },
      { weight: 3, arbitrary: fc.constantFrom(200_000, 1.2 * MIB, 2.1 * MIB, 4.3 * MIB).map(Math.floor) },
    );
    const step = fc.record({ bytes, back: fc.nat(PAGE), from: fc.nat(MIB), kind: fc.nat(9) });
    await becomeQuick(file);
    await file.write([source.subarray(0, MIB)], 0);
    for (const steps of fc.sample(fc.array(step, { minLength: 30 }), { seed: 1, numRuns: 4 })) {
      await file.truncate(0);
      const expected = Buffer.alloc(64 * MIB);
      let [end, size] = [0, 0];
      for (const { bytes, back, from, kind } of steps) {
        // A stall sends small writes to the thread pool for a while.
        clock.stepMs = back % 16 === 0 ? 1 : 0;
        // As in a file that is reused.
        const start = kind === 9 ? 0 : Math.max(0, end - back);
        end = kind < 3 ? start + bytes : Math.ceil((start + bytes) / PAGE) * PAGE;
        if (from % 2 === 0) file.writeAhead([source.subarray(from, from + Math.floor(0.9 * bytes))], start);
        if (kind === 0) {
          await file.truncate(start);
          expected.fill(0, start, Math.max(start, size));
          size = start;
          end = start + (back >> 1);
          continue;
        }
        const data = source.subarray(from, from + end - start);
        for (let done = 0; done < data.length; ) {
          done += await file.write([data.subarray(done, done + 1), data.subarray(done + 1)], start + done);
        }
        expect(hasUnsynced(start, end)).toBe(false);
        data.copy(expected, start);
        size = Math.max(size, end);
      }
      expect(fs.readFileSync(path).equals(expected.subarray(0, size))).toBe(true);
    }
  });

  test("syncs a large write once, after its pieces", async () => {
    playClock();
    const { path, file } = await openLog();
    await becomeQuick(file);
    const calls = watchPool();
    await file.write([Buffer.alloc(3 * MIB)], 0);
    expect(calls).toEqual(takesDirectWrites(path) ? [0, MIB, 2 * MIB, "sync"] : []);
  });

  test("reads nothing on the calling thread for a small write once the disk is slow", async () => {
    const clock = playClock();
    const { file } = await openLog();
    await becomeQuick(file);
    await file.write([Buffer.alloc(3 * PAGE)], 0);
    const unopened = (await openLog()).file;
    clock.pass(5000);
    const reads = vi.spyOn(fs, "readSync");
    watchPool();
    for (const log of [file, unopened]) await log.write([Buffer.alloc(PAGE - 1)], 1);
    expect(reads).not.toHaveBeenCalled();
  });

  test("writes a large write whole if one of its pieces fails", async () => {
    playClock();
    const { path, file } = await openLog();
    await becomeQuick(file);
    const pieces = watchPool(4 * MIB);
    expect(await file.write([Buffer.alloc(5 * MIB, 2)], 0)).toBe(5 * MIB);
    expect(pieces.includes(4 * MIB)).toBe(takesDirectWrites(path));
    expect(fs.readFileSync(path).equals(Buffer.alloc(5 * MIB, 2))).toBe(true);
  });

  test("skips the page cache only once a write has been quick", async () => {
    const clock = playClock();
    const { path, file } = await openLog();
    const calls = watchPool();
    for (clock.stepMs of [20, 20, 0.05]) await file.write([Buffer.alloc(3 * MIB)], 0);
    expect(calls).toEqual([]);
    await file.write([Buffer.alloc(3 * MIB)], 0);
    expect(calls.length > 0).toBe(takesDirectWrites(path));
  });

  test("forgets what it wrote ahead when the file is cut", async () => {
    playClock();
    const { path, file } = await openLog();
    await becomeQuick(file);
    file.writeAhead([Buffer.alloc(3 * MIB, 1)], 0);
    await file.truncate(0);
    await file.write([Buffer.alloc(4 * MIB, 2)], 0);
    expect(fs.readFileSync(path).equals(Buffer.alloc(4 * MIB, 2))).toBe(true);
  });

  const replace = (path) => {
    fs.copyFileSync(path, `${path}.copy`);
    fs.renameSync(`${path}.copy`, path);
  };
  test.each(
    [
      ["deleted or moved", fs.unlinkSync],
      ["deleted or moved", (path) => fs.renameSync(path, `${path}.moved`)],
      ["replaced", replace],
      ["cut short", (path) => fs.truncateSync(path)],
    ].flatMap((harm) => [".log", ".journal"].map((ending) => [ending, ...harm])),
  )("confirms nothing once its %s file is %s, even a moment after a confirm", async (ending, cause, harm) => {
    playClock();
    const directory = await temporaryDirectory();
    let ticks = 0;
    const queue = await openQueue(directory, {
      disk: { ...realDisk, after: () => () => {}, now: () => ticks++ / 1000 },
    });
    onTestFinished(() => queue.close().catch(() => {}));
    await queue.publish(Buffer.alloc(40_000));
    queue.ack((await queue.fetch()).id);
    await queue.flush();
    for (let left = 30; left > 0; left--) await queue.publish("small");
    const path = join(
      directory,
      fs.readdirSync(directory).find((name) => name.endsWith(ending)),
    );
    harm(path);
    await expect(queue.publish("late")).rejects.toEqual(failure("IO", path, cause));
  });
});

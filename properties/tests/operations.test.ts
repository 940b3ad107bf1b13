import { appendFile, readFile, rm, stat, truncate, writeFile } from "node:fs/promises";
import { basename, join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { inspectQueue, openQueue } from "../../impl/index.js";
import { UsageError } from "../common/exit.js";
import { inspectCommand } from "../tools/cli/inspect.js";
import { repairCommand } from "../tools/cli/repair.js";
import {
  editFile,
  fingerprint,
  fixtureCopy,
  fixtureMessages,
  simulatedQueue,
  temporaryDirectory,
} from "./support/queues.js";

afterEach(() => {
  process.exitCode = undefined;
  vi.restoreAllMocks();
});

async function run(command, ...args) {
  process.exitCode = 0;
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  await command.parseAsync(args, { from: "user" });
  return { printed: log.mock.lastCall[0], status: process.exitCode };
}

/** Flips a bit in the body of the fixture's last message, which has a block to itself. */
async function damagedCopy() {
  const { directory, pathsOf } = await fixtureCopy("closed");
  const log = pathsOf("log").at(-1);
  await editFile(log, (bytes) => {
    bytes[bytes.length - 1] ^= 1;
  });
  return { directory, log };
}

describe.each([inspectCommand, repairCommand].map((command) => [command.name(), command]))("varq %s", (_, command) => {
  test("finds a killed queue healthy despite a torn tail and a damaged index, and writes nothing", async () => {
    const { directory, pathsOf } = await fixtureCopy("killed");
    await appendFile(pathsOf("log").at(-1), "half a block");
    for (const index of pathsOf("index")) await truncate(index, 10);
    for (const hasLock of [true, false]) {
      if (!hasLock) await rm(join(directory, "varq.lock"));
      const before = await fingerprint(directory);
      expect(await run(command, directory)).toEqual({ status: 0, printed: expect.stringContaining(": healthy") });
      expect(await fingerprint(directory)).toEqual(before);
    }
  });

  test("refuses what is not a queue, and creates nothing", async () => {
    const directory = await temporaryDirectory();
    await writeFile(join(directory, "notes"), "");
    const before = await fingerprint(directory);
    const reasons = { ".": "holds no file of one", notes: "is not a directory", absent: "does not exist" };
    for (const [name, reason] of Object.entries(reasons)) {
      const error = await run(command, join(directory, name)).catch((error) => error);
      expect(error).toBeInstanceOf(UsageError);
      expect(error.message).toContain(`is not a queue: it ${reason}`);
    }
    expect(await fingerprint(directory)).toEqual(before);
  });
});

test("inspect gives the depth, bytes and segments, and what an open will mend", async () => {
  const { directory, pathsOf } = await fixtureCopy("killed");
  for (const index of pathsOf("index")) await truncate(index, 10);
  const messages = await fixtureMessages();
  const inspection = JSON.parse((await run(inspectCommand, directory, "--json")).printed);
  const bodyBytes = Buffer.concat(messages.map(({ body }) => body)).length;
  expect(inspection).toMatchObject({ healthy: true, inUse: false, messages: messages.length, bodyBytes });
  const segments = [...pathsOf("packed"), ...pathsOf("log")];
  expect(inspection.segments.map(({ file }) => join(directory, file)).sort()).toEqual(segments.sort());
  const problems = inspection.mendedOnOpen.map(({ problem }) => problem).join();
  for (const phrase of ["rebuilt from the log", "left by an unclean stop"]) expect(problems).toContain(phrase);
});

test("inspect names damage, repair sets it aside, and the queue opens with the rest", async () => {
  const { directory, log } = await damagedCopy();
  const damaged = await readFile(log);
  const messages = await fixtureMessages();
  const losses = `Lost ids:\n  ${messages.pop().id}\n`;

  const inspected = await run(inspectCommand, directory);
  expect(inspected.status).toBe(1);
  for (const text of ["DAMAGED", `${basename(log)} is damaged at byte`, losses, "repair"]) {
    expect(inspected.printed).toContain(text);
  }
  expect(await run(repairCommand, directory)).toEqual({ status: 0, printed: expect.stringContaining(losses) });
  const copy = join(directory, "set-aside", basename(log));
  expect((await stat(copy)).mode & 0o777).toBe(0o600);
  expect(await run(inspectCommand, directory)).toEqual({ status: 0, printed: expect.stringContaining("set-aside") });

  await using queue = await openQueue(directory);
  expect((await queue.fetchBatch(Infinity)).map(({ id, body }) => ({ id, body }))).toEqual(messages);
  expect(await readFile(copy)).toEqual(damaged);
});

test("a queue in use is inspected, damage and all, but not repaired", async () => {
  const { directory } = await damagedCopy();
  await using _ = await openQueue(directory);
  const before = await fingerprint(directory);
  expect(await run(inspectCommand, directory)).toEqual({ status: 1, printed: expect.stringContaining("in use") });
  await expect(run(repairCommand, directory)).rejects.toThrow("Close it first");
  expect(await fingerprint(directory)).toEqual(before);
});

test("inspect raises no false alarm while the owner appends, compacts and replaces its journal", async () => {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 1024, pageEntries: 2 });
  machine.shuffle(Number(process.env.REPAIR_SEED ?? 1));
  let isOver = false;
  const working = (async () => {
    for (let round = 0; !isOver; round++) {
      await queue.publishBatch(Array(4).fill("x".repeat(300)));
      if (round < 3) continue;
      const ids = (await queue.fetchBatch(4)).map(({ id }) => id);
      queue.ack(ids.filter((id) => id % 16 > 0 || round > 40));
      await queue.flush();
    }
  })();
  const [disk, inspections] = [machine.spawn(), []];
  try {
    while (inspections.length < 8 * Number(process.env.REPAIR_SCALE ?? 1)) {
      inspections.push(await inspectQueue("/data/queue", disk));
    }
  } finally {
    isOver = true;
    await working;
  }
  expect(inspections.flatMap(({ damage, lost }) => [...damage, ...lost])).toEqual([]);
  expect(inspections.every(({ inUse }) => inUse)).toBe(true);
});

// Index files: what an entry must satisfy to be believed, how the files are cut, and how they are rebuilt.
import { describe, expect, test, vi } from "vitest";
import { openQueue } from "../../../impl/index.js";
import { ChunkPool } from "../../../impl/files/chunks.js";
import { RUN_BYTES, Run, UNKNOWN_SIZE } from "../../../impl/store/blocks/run.js";
import { Block } from "../../../impl/format/records.js";
import { BlockFile } from "../../../impl/store/blocks/block-file.js";
import { BlockWriter } from "../../../impl/store/blocks/block-writer.js";
import { Delta } from "../../../impl/store/index/delta.js";
import { IdRanges } from "../../../impl/format/id-ranges.js";
import { ENTRY_BYTES, IndexFile } from "../../../impl/store/index/index-file.js";
import { locateRuns } from "../../../impl/store/blocks/locate.js";
import { consumeCopy, DIRECTORY } from "../support/damaged-queue.js";
import { bodies, bytesOf, idsOf, KIB, operationsOf, TRANSIENT } from "../support/economy.js";
import { dissectedQueue, newDirectory, on } from "../support/parts.js";
import { failure, simulatedQueue } from "../support/queues.js";
import { bodyOf, harmsTo, inspect, pathsOf } from "../support/small-queue.js";
import { KILL, kindOf } from "../support/stocked-queue.js";

const PAGE = 10;
const arena = () => new ChunkPool().arena();

/** An index of runs, each given as its first id, its count and the offset of its block. */
function indexOf(runs) {
  const directory = newDirectory();
  const log = new BlockFile(directory, directory.newName("log"), 1000);
  const file = new IndexFile(directory, directory.newName("index"));
  const entries = arena();
  for (const [id, count, offset = 0] of runs) {
    file.add(new Run(id, count, 1, true, true, new Block(log, offset, 100)), entries, PAGE);
  }
  return file;
}

describe("an index file", () => {
  test("reads no more entries than its fullest page has, and runs in one block share it", async () => {
    const file = indexOf([
      [3, 1],
      [7, 1],
      [9, 1, 100],
      [10, 9],
      [19, 1],
      [20, 1],
      [21, 1, 300],
    ]);
    expect(file.mostPageEntries).toBe(3);
    const page = await file.readPage(PAGE);
    expect(idsOf(page)).toEqual([3, 7, 9]);
    expect(page.map(({ block }) => block === page[0].block)).toEqual([true, true, false]);
    expect((await file.readLastBlock()).offset).toBe(300);
  });

  test.each([
    [
      "overlaps the one before",
      [
        [0, 1],
        [1, 1],
        [2, 2],
        [3, 2],
      ],
      {},
    ],
    [
      "is empty",
      [
        [0, 1],
        [1, 0],
        [2, 1],
      ],
      {},
    ],
    ["starts before the file", [[3, 1]], { firstId: 4 }],
    ["ends after the file", [[3, 2]], { endId: 4 }],
    ["holds more messages than the file", [[3, 2]], { messages: 1 }],
    ["lies past the file's listed length", [[3, 2]], { bytes: 0 }],
    ["is listed in part", [[3, 2]], { bytes: ENTRY_BYTES - 1 }],
  ])("is taken for damaged if an entry %s", async (_, runs, listing) => {
    expect(await Object.assign(indexOf(runs), listing).readPage(PAGE)).toBeUndefined();
  });
});

describe("a scan of block headers", () => {
  /** One block for each list of sizes, with ids from 0. */
  function fileOf(kind, blocks) {
    const directory = newDirectory();
    const file = new BlockFile(directory, directory.newName(kind));
    const writer = new BlockWriter({ arena: arena(), fileBytes: Infinity, pageEntries: 100, newFile: () => file });
    let id = 0;
    const written = blocks.map((sizes) => {
      const [block] = sizes.map((size) => writer.append(id++, Buffer.alloc(size)));
      writer.seal();
      return block;
    });
    return { file, blocks: written };
  }

  async function locate(file, search) {
    const runs = [];
    const found = (run) => runs.push(run);
    await locateRuns([file], { firstId: 0, endId: 99, dead: new IdRanges(), pageEntries: PAGE, found, ...search });
    return runs;
  }

  test.each(["log", "spill"])("knows a %s block's first size, and whether the others are empty", async (kind) => {
    const { file } = fileOf(kind, [
      [5, 6, 7],
      [0, 0, 0],
    ]);
    const runs = await locate(file, { dead: new IdRanges([1, 2, 4, 5]) });
    expect(runs.map(({ headSize }) => headSize)).toEqual([5, UNKNOWN_SIZE, 0, 0]);
    expect(runs).toMatchObject([0, 2, 3, 5].map((id) => ({ id, persistent: kind === "log", indexed: true })));
  });

  test("starts at the block that it is given, and ends with its range, whatever lies beyond", async () => {
    const { file, blocks } = fileOf("log", [[1], [1], [1]]);
    expect(idsOf(await locate(file, { after: blocks[1] }))).toEqual([1, 2]);
    file.bytes += 100;
    file.endId++;
    expect(idsOf(await locate(file, { endId: 3 }))).toEqual([0, 1, 2]);
    await expect(locate(file)).rejects.toEqual(failure("CORRUPT", "is damaged at byte 111"));
  });
});

describe("delta's files", () => {
  const options = { segmentBytes: 4 * KIB, memoryLimit: 0, pageEntries: 2 };

  async function rolled(count) {
    const opened = await simulatedQueue(options);
    await opened.queue.publishBatch(
      Array.from({ length: count }, (_, id) => bodyOf(id, 8)),
      TRANSIENT,
    );
    await opened.queue.flush();
    return opened;
  }

  test("are cut at a quarter of a segment, and each is deleted once it is taken", async () => {
    const { queue, machine } = await rolled(400);
    const sizes = () => pathsOf(machine, "pages").map((path) => machine.readFile(path).length);
    expect(Math.max(...sizes())).toBeLessThan(KIB + 2 * ENTRY_BYTES);
    expect(sizes().length).toBeLessThan(10);
    const { reads } = await operationsOf(machine, () => queue.fetchBatch(400));
    expect(reads.length).toBeLessThanOrEqual(400);
    expect(sizes()).toEqual([]);
  });

  test("are rebuilt from the spill, with each message still transient", async () => {
    const { queue, machine } = await rolled(20);
    harmsTo(machine).cut(pathsOf(machine, "pages")[0], 0);
    const expected = Array.from({ length: 20 }, (_, id) => ({ id, persistent: false }));
    expect(await queue.fetchBatch(99)).toMatchObject(expected);
  });

  test("fail a fetch if what they would be rebuilt from is damaged too, and lose nothing", async () => {
    const { queue, machine } = await simulatedQueue(options);
    await queue.publishBatch(bodies(20, 8));
    await queue.flush();
    const [harm, [log]] = [harmsTo(machine), pathsOf(machine, "log")];
    const whole = machine.readFile(log);
    harm.cut(pathsOf(machine, "pages")[0], 0);
    await queue.fetch();
    harm.cut(log, 200);
    await expect(queue.fetch()).rejects.toEqual(failure("CORRUPT", "is damaged"));
    machine.replaceFile(log, whole);
    expect(await queue.fetchBatch(99)).toHaveLength(19);
  });
});

describe("the log's index", () => {
  const options = { segmentBytes: 4 * KIB, pageEntries: 4 };
  const logReads = (reads) => reads.filter(({ path }) => kindOf(path) === "log");

  /** Ids 0 to 199, in 25 logs. */
  async function backlog() {
    const opened = await simulatedQueue(options);
    await opened.queue.publishBatch(bodies(200, 500));
    await opened.queue.close();
    return opened;
  }

  test("is written anew by an open that finds it gone, so that the next need not scan", async () => {
    const { machine, open } = await backlog();
    for (const path of pathsOf(machine, "index")) harmsTo(machine).remove(path);
    await (await open()).close();
    const { reads } = await operationsOf(machine, open);
    expect(bytesOf(logReads(reads))).toBeLessThan(4 * options.segmentBytes);
  });

  test("keeps its later files when an early one is gone, and gains none out of order", async () => {
    const { machine, open } = await backlog();
    const indexes = pathsOf(machine, "index");
    harmsTo(machine).remove(indexes[5]);
    await (await open()).close();
    expect(pathsOf(machine, "index")).toEqual(indexes.slice(6));
    expect((await consumeCopy(machine)).ids).toHaveLength(200);
  });

  test("keeps every file that no ack has touched, through opens and fetches", async () => {
    const { machine, open } = await backlog();
    const indexes = pathsOf(machine, "index");
    const queue = await open();
    await queue.fetchBatch(100);
    await machine.idle();
    expect(await inspect(machine.image(KILL))).toMatchObject({ healthy: true, messages: 200 });
    expect(pathsOf(machine, "index")).toEqual(expect.arrayContaining(indexes.slice(-10)));
    queue.ack(0);
    await queue.flush();
    await queue.close();
    const kept = pathsOf(machine, "index");
    expect(kept.length).toBeLessThan(0.6 * indexes.length);
    await open();
    expect(pathsOf(machine, "index").slice(0, kept.length)).toEqual(kept);
  });

  test("is not believed where an ack became durable before the file was unlisted", async () => {
    const { machine, open } = await backlog();
    const queue = await open();
    queue.ack(idsOf(await queue.fetchBatch(30)).filter((id) => id % 3 === 1));
    const images = [];
    machine.watch(() => images.push(machine.image(KILL)));
    await machine.idle(100);
    const counts = new Set();
    for (const image of images) {
      const reopened = await openQueue(DIRECTORY, { ...options, disk: image.spawn() });
      counts.add(reopened.stats().ready);
    }
    expect(counts).toEqual(new Set([200, 190]));
  });
});

describe("delta", () => {
  /** Pages of two runs each. */
  function deltaOf(ids, relocate) {
    const directory = newDirectory();
    const log = new BlockFile(directory, directory.newName("log"), 1000);
    const runOf = (id) => new Run(id, 1, 1, true, true, new Block(log, 0, 100));
    const output = { staged() {}, nudge() {} };
    const delta = new Delta(directory, arena(), output, { pageEntries: 2, segmentBytes: 40 * ENTRY_BYTES }, relocate);
    for (const id of ids) delta.append(runOf(id));
    return { delta, runOf };
  }

  async function withReads(read, work) {
    const spy = vi.spyOn(IndexFile.prototype, "readPage").mockImplementation(read);
    await work().finally(() => spy.mockRestore());
  }

  test("reads a page ahead once, counts it as memory, and keeps it while newer pages are added", async () => {
    const { delta, runOf } = deltaOf([2, 3, 4]);
    expect([delta.mayGuess(2 * RUN_BYTES), delta.mayGuess(2 * RUN_BYTES - 1)]).toEqual([true, false]);
    const guess = delta.guessPage();
    expect([delta.pageBytes, delta.mayGuess(Infinity)]).toEqual([2 * RUN_BYTES, false]);
    await guess;
    delta.append(runOf(5));
    expect([delta.hasPageReady, delta.pageBytes, delta.mayGuess(Infinity)]).toEqual([true, 2 * RUN_BYTES, false]);
    expect(idsOf(delta.takePage())).toEqual([2, 3]);
    expect([delta.pageBytes, delta.mayGuess(Infinity)]).toEqual([0, false]);
  });

  test("disowns a guess when older pages arrive, and makes no other until that is over", async () => {
    const { delta, runOf } = deltaOf([2, 3, 4]);
    const guess = delta.guessPage();
    delta.prepend([runOf(1)]);
    expect(delta.mayGuess(Infinity)).toBe(false);
    await guess;
    expect([delta.hasPageReady, delta.mayGuess(RUN_BYTES)]).toEqual([false, true]);
  });

  test("reads its last page again if that has grown", async () => {
    const { delta, runOf } = deltaOf([2]);
    await delta.readPage();
    delta.append(runOf(3));
    await delta.readPage();
    expect(idsOf(delta.takePage())).toEqual([2, 3]);
  });

  test("leaves a guess that failed to the read that needs the page", async () => {
    const { delta } = deltaOf([2, 3, 4]);
    await withReads(
      () => Promise.reject(new Error("EIO")),
      () => delta.guessPage(),
    );
    await delta.readPage();
    expect(idsOf(delta.takePage())).toEqual([2, 3]);
  });

  test.each([
    ["finds too few messages", [2]],
    ["cannot be read either", [2, 3]],
  ])("gives up after one rebuild, if that %s", async (_, found) => {
    const relocate = vi.fn(async () => found.map(runOf));
    const { delta, runOf } = deltaOf([2, 3], relocate);
    const refusal = failure("CORRUPT", ".pages is damaged, and so are the files");
    await withReads(
      async () => undefined,
      () => expect(delta.readPage()).rejects.toEqual(refusal),
    );
    expect([relocate.mock.calls, delta.messages]).toEqual([[[2, 4]], 2]);
  });

  test("takes no more files than it foretold", () => {
    const { delta } = deltaOf(Array.from({ length: 95 }, (_, id) => id));
    expect([delta.files.length, delta.mostFilesFor(95)]).toEqual([10, 10]);
  });
});

describe("a finished file of the log's index", () => {
  const options = { segmentBytes: 4 * KIB, pageEntries: 4 };

  async function published(count = 20) {
    const opened = await dissectedQueue(options);
    await opened.queue.publishBatch(bodies(count, 500));
    const listed = () =>
      [...opened.parts.directory.files.values()].filter(
        ({ name }) => name.kind === "index" && opened.parts.journal.lists(name),
      );
    return { ...opened, listed };
  }

  test("is durable before it is listed", async () => {
    const { queue, machine, listed } = await published();
    await queue.flush();
    expect(listed()).toHaveLength(2);
    machine.crash({ by: "power", seed: 0, survival: { sectors: "none" } });
    expect((await inspect(machine)).mendedOnOpen.filter(({ problem }) => problem.includes("rebuilt"))).toEqual([]);
  });

  test("is listed only once it is written, and all of its messages are confirmed", async () => {
    const { parts, listed } = await published();
    await parts.catalog.listFinished(20);
    expect(listed()).toEqual([]);
    await parts.indexOutput.drain();
    for (const [confirmedBelow, files] of [
      [7, 0],
      [8, 1],
      [15, 1],
      [16, 2],
    ]) {
      await parts.catalog.listFinished(confirmedBelow);
      expect(listed()).toHaveLength(files);
    }
  });

  test("is not listed, or made again, if a consumer reaches it while it is synced", async () => {
    const { queue, machine, parts, listed } = await published();
    await parts.indexOutput.drain();
    await queue.fetchBatch(9);
    const listing = parts.catalog.listFinished(20);
    parts.catalog.dropReached();
    await listing;
    await machine.idle();
    expect([listed(), pathsOf(machine, "index").length]).toEqual([[], 1]);
    expect(machine.log.filter(on("index", "sync"))).toHaveLength(1);
  });

  test("waits out a shortage, but a failed sync stops all confirming", async () => {
    const { queue, machine, parts, listed } = await published();
    await parts.indexOutput.drain();
    machine.arm({ kind: "tooManyFiles" });
    await queue.flush();
    expect(listed()).toEqual([]);
    machine.arm({ kind: "failedSync" });
    await expect(queue.flush()).rejects.toEqual(failure("IO", "nothing more can be confirmed"));
  });

  test("outlives its listing while delta needs it", async () => {
    const { queue: first, machine, open } = await published(40);
    await first.close();
    const queue = await open();
    await queue.fetch();
    await queue.flush();
    const { reads } = await operationsOf(machine, () => queue.fetchBatch(6));
    expect(reads.filter(on("index", "read")).map(({ error }) => error)).toContain(undefined);
    expect(machine.log.filter(on("index", "open")).filter(({ error }) => error)).toEqual([]);
  });

  test("ends at a quarter of a segment, however small its messages", async () => {
    const { queue, machine } = await simulatedQueue({ segmentBytes: 4 * KIB, pageEntries: 1 });
    await queue.publishBatch(bodies(200, 1));
    await queue.flush();
    expect(Math.max(...pathsOf(machine, "index").map((path) => machine.readFile(path).length))).toBeLessThan(1.1 * KIB);
  });

  test("that cannot be written is reported, unless the disk is only full", async () => {
    const { machine, parts, heard } = await published();
    machine.arm({ kind: "failedWrite" });
    await parts.indexOutput.drain();
    expect(heard).toEqual([failure("IO", "EIO")]);
  });
});

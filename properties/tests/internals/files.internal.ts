// Files that are written behind, their handles, and the blocks within them.
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { ChunkPool } from "../../../impl/files/chunks.js";
import { recordsFit } from "../../../impl/format/records.js";
import { BlockFile } from "../../../impl/store/blocks/block-file.js";
import { BlockWriter } from "../../../impl/store/blocks/block-writer.js";
import { DataFile } from "../../../impl/files/data-file.js";
import { HEADER_BYTES } from "../../../impl/format/frame.js";
import { Health } from "../../../impl/files/failures.js";
import { RecordCursor } from "../../../impl/store/reading/record-cursor.js";
import { WriteBehind } from "../../../impl/files/write-behind.js";
import { SimulatedMachine } from "../../disk/index.js";
import { bodies, KIB, operationsOf } from "../support/economy.js";
import { errorWith, newDirectory } from "../support/parts.js";
import { failure } from "../support/queues.js";

function newFile(directory = newDirectory()) {
  const file = new DataFile(directory, directory.newName("spill"));
  const chunk = new ChunkPool().arena().reserve(128 * KIB);
  for (let at = 0; at < 1000; at++) chunk.bytes[at] = at + 1;
  /** Gives the bytes that it staged, which lie `gap` bytes after the last in their chunk. */
  const stage = (bytes, gap = 0) => {
    const start = chunk.used + gap;
    chunk.used = start + bytes;
    file.stage(chunk, start, chunk.used);
    return chunk.bytes.subarray(start, chunk.used);
  };
  return { file, stage, path: directory.pathOf(file.name) };
}

describe("a data file", () => {
  test("reads as what was staged, whichever part of that is written", async () => {
    const piece = fc.tuple(fc.integer({ min: 1, max: 6 }), fc.nat(1), fc.constantFrom(false, false, false, true));
    const sizes = fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1, maxLength: 4 });
    const property = fc.asyncProperty(fc.array(piece), fc.nat(20), sizes, async (pieces, offset, lengths) => {
      const { file, stage } = newFile();
      const staged = [];
      for (const [bytes, gap, isWritten] of pieces) {
        staged.push(stage(bytes, gap));
        if (isWritten) await file.writePending();
      }
      const buffers = lengths.map((length) => Buffer.alloc(length));
      const found = await file.read(buffers, offset);
      const read = Buffer.concat(buffers);
      const expected = Buffer.concat(staged).subarray(offset, offset + read.length);
      expect([found, read.subarray(0, found)]).toEqual([expected.length, expected]);
    });
    await fc.assert(property, { seed: 1, numRuns: 100 });
  });

  test("that was cut short gives nothing beyond the cut, though later bytes are pending", async () => {
    const machine = new SimulatedMachine();
    const { file, stage, path } = newFile(newDirectory(machine));
    stage(10);
    await file.writePending();
    stage(10);
    machine.replaceFile(path, Buffer.alloc(6));
    expect(await file.read([Buffer.alloc(20)], 0)).toBe(6);
  });

  test("writes neighbouring pieces as one, and gives up padding that does not fit", async () => {
    const { file, stage } = newFile();
    stage(10);
    await file.writePending();
    const write = await file.use(async (handle) => vi.spyOn(handle, "write"));
    write.mockResolvedValueOnce(20).mockRejectedValue(errorWith("ENOSPC"));
    for (const gap of [0, 0, 0, 1]) stage(5, gap);
    await file.writePending(100);
    expect(write.mock.calls.map(([buffers]) => buffers.map(({ length }) => length))).toEqual([[15, 5, 100]]);
    expect([file.pendingBytes, file.sizeBytes]).toEqual([0, 30]);
  });
});

describe("a directory", () => {
  test("keeps twelve handles open, and never closes one that is in use", async () => {
    const machine = new SimulatedMachine();
    const directory = newDirectory(machine);
    await newFile(directory).file.use(async (oldest) => {
      for (let files = 0; files < 20; files++) await newFile(directory).file.use(async () => {});
      await directory.settled();
      expect([await oldest.size(), machine.handles().length]).toEqual([0, 12]);
    });
  });

  test("does not ask the disk to delete a file that never reached it", async () => {
    const machine = new SimulatedMachine();
    const directory = newDirectory(machine);
    directory.discard(newFile(directory).file);
    await directory.settled();
    expect(machine.log).toEqual([]);
  });
});

test("only the first failure to persist is told, and it stands for the later ones", () => {
  const onError = vi.fn();
  const health = new Health(onError);
  const first = health.failedToPersist(errorWith("EIO"));
  expect(health.failedToPersist(errorWith("EBADF"))).toBe(first);
  expect(onError.mock.calls).toEqual([[first]]);
});

test("writing behind waits for enough bytes, and after a failure for a drain", async () => {
  const machine = new SimulatedMachine();
  const { file, stage } = newFile(newDirectory(machine));
  const stall = vi.fn();
  const output = new WriteBehind({ dirty() {}, stall });
  const writesAfter = async (bytes) => {
    output.staged(file, stage(bytes).length);
    return (await operationsOf(machine, () => output.nudge())).writes.length;
  };
  expect(await writesAfter(KIB)).toBe(0);
  machine.arm({ kind: "failedWrite" });
  expect(await writesAfter(63 * KIB)).toBe(1);
  expect(await writesAfter(64 * KIB)).toBe(0);
  await output.drain();
  expect([file.pendingBytes, output.stalled, stall.mock.calls]).toEqual([0, undefined, [[failure("IO")]]]);
  // It keeps no file alive, and has no round to start.
  expect(output.dirty.size).toBe(0);
});

describe("blocks", () => {
  function writerOf(fileBytes = Infinity) {
    const directory = newDirectory();
    const pool = new ChunkPool();
    pool.fit(64 * KIB * KIB);
    const newFile = () => new BlockFile(directory, directory.newName("log"));
    return new BlockWriter({ arena: pool.arena(), fileBytes, pageEntries: 1000, newFile });
  }

  test.each([
    [
      [100, 856],
      [0, 0],
    ],
    [
      [100, 860],
      [0, 0],
    ],
    [
      [100, 861],
      [0, 1],
    ],
    [
      [0, 928],
      [0, 0],
    ],
    [
      [0, 929],
      [0, 1],
    ],
  ])("of bodies %j fill a file of 1000 bytes to its last byte, and no further", (sizes, expected) => {
    const writer = writerOf(1000);
    const files = sizes.map((size, id) => writer.append(id, Buffer.alloc(size)).file);
    expect(files.map((file) => files.indexOf(file))).toEqual(expected);
  });

  test.each([
    [100, 78],
    [2000, 15],
    [10_000, 6],
  ])("of %i-byte bodies take %i, in one step", (size, count) => {
    const writer = writerOf();
    writer.append(0, Buffer.alloc(0));
    const batch = bodies(100, size);
    const block = writer.append(1, batch[0]);
    expect(writer.fillBlock(batch, 1)).toBe(count - 1);
    expect(writer.openBytes).toBe(block.length);
  });

  test("stay open when an earlier one is asked its length", () => {
    const writer = writerOf();
    const first = writer.append(0, Buffer.alloc(0));
    const second = writer.append(1, Buffer.alloc(1));
    expect(first.length).toBe(HEADER_BYTES + 4);
    expect(writer.append(2, Buffer.alloc(1))).toBe(second);
  });

  test("with more records than bytes do not fit", () => {
    const header = { length: HEADER_BYTES + 4, count: 1 };
    const bytes = Buffer.alloc(header.length);
    expect([recordsFit(bytes, 0, header), recordsFit(bytes, 0, { ...header, count: 2 })]).toEqual([true, false]);
  });

  async function cursorOver(sizes) {
    const writer = writerOf();
    const [block] = sizes.map((size, at) => writer.append(5 + at, Buffer.alloc(size)));
    const bytes = Buffer.alloc(block.length + 8, 1);
    await block.file.read([bytes], 0);
    return { bytes, cursor: RecordCursor.check(block, bytes, 0) };
  }

  test("give a cursor their own messages in any order, and no others", async () => {
    const { cursor } = await cursorOver([1, 2, 3]);
    expect([4, 7, 5, 6, 8].map((id) => cursor.seek(id) && cursor.size)).toEqual([false, 3, 1, 2, false]);
    expect([cursor.take().length, cursor.isAtEnd, cursor.take().length]).toEqual([2, false, 3]);
    expect([cursor.isAtEnd, cursor.size]).toEqual([true, 0]);
  });

  test.each([
    [
      [4000, 10],
      [true, true],
    ],
    [
      [4000, 4000, 4000, 10, 1000],
      [true, true, true, false, true],
    ],
  ])("of bodies %j give views, but copy a body that would pin much more", async (sizes, views) => {
    const { cursor, bytes } = await cursorOver(sizes);
    expect(sizes.map(() => cursor.take().buffer === bytes.buffer)).toEqual(views);
  });
});

// The engine's small data structures, each against the plain array or set that it stands for.
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ChunkPool } from "../../../impl/files/chunks.js";
import { after, before, zeros } from "../../../impl/files/transfer.js";
import { IdRanges } from "../../../impl/format/id-ranges.js";
import { Lane } from "../../../impl/store/blocks/run-list.js";
import { KIB, MIB } from "../support/economy.js";

const holds = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 40, endOnFailure: true });
const range = (from, to) => Array.from({ length: Math.max(to - from, 0) }, (_, at) => from + at);

test("a lane is a sorted double-ended queue", () => {
  const bursts = fc.array(fc.tuple(fc.constantFrom("push", "unshift", "pop", "shift"), fc.nat(40)));
  holds(bursts, (moves) => {
    const [lane, plain] = [new Lane(), []];
    for (const [move, times] of moves) {
      for (let time = 0; time < times; time++) {
        const run = { id: move === "push" ? (plain.at(-1)?.id ?? 0) + 2 : (plain[0]?.id ?? 0) - 2, count: 2 };
        if (move === "push" || move === "unshift") for (const both of [lane, plain]) both[move](run);
        else if (plain.length > 0) expect(lane[move]()).toBe(plain[move]());
      }
      expect([lane.head(), lane.tail(), lane.messages]).toEqual([plain[0], plain.at(-1), 2 * plain.length]);
      expect(plain.map(({ id }) => [lane.positionOf(id), lane.positionOf(id + 1)])).toEqual(
        plain.map((_, at) => [at, at + 1]),
      );
    }
  });
});

test("id ranges are a set of ids", () => {
  holds(fc.array(fc.tuple(fc.nat(40), fc.nat(5))), fc.nat(45), fc.nat(45), (spans, from, to) => {
    const ranges = new IdRanges(spans.flatMap(([first, length]) => [first, first + length]));
    const ids = new Set(spans.flatMap(([first, length]) => range(first, first + length)));
    expect(range(0, 50).map((id) => ranges.has(id))).toEqual(range(0, 50).map((id) => ids.has(id)));
    expect(ranges.endId).toBe(Math.max(-1, ...ids) + 1);
    expect(ranges.count).toBe([...ids].filter((id) => !ids.has(id - 1)).length);
    const parts = [];
    ranges.eachOutside(from, to, (first, end) => parts.push(range(first, end)));
    expect(ranges.countOutside(from, to)).toBe(parts.flat().length);
    expect(parts).not.toContainEqual([]);
    expect(parts.flat()).toEqual(range(from, to).filter((id) => !ids.has(id)));
  });
});

test("a list of buffers splits at any byte, into no empty piece", () => {
  holds(fc.array(fc.uint8Array({ minLength: 1, maxLength: 3 })), fc.nat(12), (buffers, at) => {
    const [head, rest] = [before(buffers, at), after(buffers, at)];
    const whole = Buffer.concat(buffers);
    expect([Buffer.concat(head), Buffer.concat(rest)]).toEqual([whole.subarray(0, at), whole.subarray(at)]);
    expect([...head, ...rest].filter(({ length }) => length === 0)).toEqual([]);
  });
  for (const bytes of [0, 1, MIB + 1]) expect(Buffer.concat(zeros(bytes)).equals(Buffer.alloc(bytes))).toBe(true);
});

describe("the pool of chunks", () => {
  function poolFor(limit) {
    const pool = new ChunkPool();
    pool.fit(limit);
    return pool;
  }

  /** Takes this many chunks and lets them go. Gives their memory. */
  function cycle(pool, count) {
    const chunks = range(0, count).map(() => pool.take());
    for (const chunk of chunks) chunk.release();
    return new Set(chunks.map(({ bytes }) => bytes));
  }

  const reused = (pool, earlier) => [...cycle(pool, earlier.size)].filter((bytes) => earlier.has(bytes)).length;

  test.each([0, 8 * MIB, 48 * MIB, 1024 * MIB])("reuses a bounded share of a limit of %i", (limit) => {
    const pool = poolFor(limit);
    expect(pool.chunkBytes).toBeGreaterThanOrEqual(Math.max(4 * KIB, Math.min(limit / 256, MIB)));
    expect(pool.chunkBytes).toBeLessThanOrEqual(Math.min(Math.max(limit / 32, 64 * KIB), 4 * MIB));
    expect(pool.hasSurplus).toBe(false);
    const spareBytes = reused(pool, cycle(pool, 100)) * pool.chunkBytes;
    expect(spareBytes).toBeGreaterThanOrEqual(Math.max(1, Math.min(limit / 8, 32 * MIB)));
    expect(spareBytes).toBeLessThanOrEqual(Math.max(pool.chunkBytes, Math.min(0.75 * limit, 64 * MIB)));
    expect(pool.hasSurplus).toBe(limit > 0);
  });

  test("gives all but one back when trimmed, and reuses none of another size", () => {
    const pool = poolFor(8 * MIB);
    const earlier = cycle(pool, 5);
    pool.trim();
    expect([pool.hasSurplus, reused(pool, earlier)]).toEqual([false, 1]);
    const large = pool.take();
    pool.fit(0);
    large.release();
    expect(pool.take().bytes).toHaveLength(pool.chunkBytes);
  });

  test("an arena packs small records, and reuses a chunk only once nobody holds it", () => {
    const pool = poolFor(0);
    const arena = pool.arena();
    const size = pool.chunkBytes / 8;
    const held = range(0, 9).map(() => {
      const chunk = arena.reserve(size);
      chunk.used += size;
      return chunk;
    });
    const [first, next] = [held[0], held.pop()];
    expect(held.map((chunk) => chunk === first)).not.toContain(false);
    expect(next).not.toBe(first);
    expect(arena.reserve(pool.chunkBytes / 2).bytes).toHaveLength(pool.chunkBytes / 2);

    for (const chunk of held) {
      expect(pool.take().bytes === first.bytes).toBe(false);
      chunk.release();
    }
    expect(pool.take().bytes === first.bytes).toBe(true);
    pool.trim();
    expect(pool.take().bytes === next.bytes).toBe(false);
    next.release();
    pool.trim();
    expect(pool.take().bytes === next.bytes).toBe(true);
  });
});

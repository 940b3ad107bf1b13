// The engine's small data structures, each against the plain array or set that it stands for.
import fc from "fast-check";
import { expect, test } from "vitest";
import { IdRanges } from "../../impl/format/id-ranges.js";
import { Heap } from "../../impl/lanes/heap.js";
import { WaitingLine } from "../../impl/queue/waiting-line.js";
import { RunList } from "../../impl/store/blocks/run-list.js";

const holds = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 40, endOnFailure: true });
const range = (from, to) => Array.from({ length: Math.max(to - from, 0) }, (_, at) => from + at);

test("a list of runs is a sorted double-ended queue", () => {
  const bursts = fc.array(fc.tuple(fc.constantFrom("push", "unshift", "pop", "shift"), fc.nat(40)));
  holds(bursts, (moves) => {
    const [list, plain] = [new RunList(), []];
    for (const [move, times] of moves) {
      for (let time = 0; time < times; time++) {
        const id = move === "push" ? (plain.at(-1)?.id ?? 0) + 2 : (plain[0]?.id ?? 0) - 2;
        const run = { id, endId: id + 2, count: 2 };
        if (move === "push" || move === "unshift") for (const both of [list, plain]) both[move](run);
        else if (plain.length > 0) expect(list[move]()).toBe(plain[move]());
      }
      expect([list.head(), list.tail(), list.messages]).toEqual([plain[0], plain.at(-1), 2 * plain.length]);
      expect(plain.map(({ id }) => [list.positionOf(id), list.positionOf(id + 1)])).toEqual(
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

test("a waiting line is a list that can be joined at either end and left from anywhere", () => {
  const move = fc.tuple(fc.constantFrom("join", "join", "joinAtFront", "leave", "takeFirst"), fc.nat());
  holds(fc.array(move, { size: "medium" }), (moves) => {
    const [line, places] = [new WaitingLine(), []];
    for (const [value, [name, nth]] of moves.entries()) {
      if (name === "join") places.push(line.join(value));
      else if (name === "joinAtFront") places.unshift(line.joinAtFront(value));
      else if (name === "takeFirst") expect(line.takeFirst()).toBe(places.shift()?.value);
      else if (places.length > 0) line.leave(places.splice(nth % places.length, 1)[0]);
      expect(line.first).toBe(places[0]?.value);
    }
    expect([...places.map(() => line.takeFirst()), line.first]).toEqual([
      ...places.map(({ value }) => value),
      undefined,
    ]);
  });
});

test("a heap is a sorted list", () => {
  const rounds = fc.array(fc.tuple(fc.array(fc.nat(99)), fc.nat(60), fc.nat(3)), { size: "medium" });
  const sorted = (keys) => keys.toSorted((a, b) => a - b);
  holds(rounds, (moves) => {
    const heap = new Heap((key) => key);
    let plain = [];
    for (const [keys, bound, drops] of moves) {
      for (const key of keys) heap.add(key);
      plain = sorted([...plain, ...keys]);
      expect(sorted(heap.takeUpTo(bound))).toEqual(plain.filter((key) => key <= bound));
      plain = plain.filter((key) => key > bound);
      for (let drop = 0; drop < drops && heap.size > 0; drop++, heap.dropHead())
        expect(heap.head()).toBe(plain.shift());
    }
  });
});

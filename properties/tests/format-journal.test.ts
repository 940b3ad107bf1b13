// The journal's bytes: what is written is read back, one flipped bit is corrected, and more are never believed.
import fc from "fast-check";
import { expect, test } from "vitest";
import { HEADER_BYTES } from "../../impl/format/frame.js";
import { IdRanges } from "../../impl/format/id-ranges.js";
import { encodeFrame, FORMAT_VERSION, PREAMBLE, parseJournal } from "../../impl/format/journal.js";
import { formatName } from "../../impl/format/names.js";
import { MOST_VARINT_BYTES, putVarint, readVarints } from "../../impl/format/varints.js";
import { openQueue } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";

const holds = (...property) => fc.assert(fc.property(...property), { seed: 1, numRuns: 100, endOnFailure: true });
const SALT = 7;
const nearPower = fc.tuple(fc.nat(53), fc.nat(1)).map(([power, less]) => Math.min(2 ** power - less, 2 ** 53 - 1));
const whole = fc.oneof(fc.maxSafeNat(), fc.nat(300), nearPower);
const change = fc.record({
  nextId: whole,
  gone: fc
    .array(fc.tuple(whole, whole))
    .map((pairs) => new IdRanges(pairs.flatMap((pair) => pair.sort((a, b) => a - b)))),
});
const changes = fc.array(change, { minLength: 1, maxLength: 4 });

function journalOf([first, ...rest]) {
  const append = (bytes, next) => Buffer.concat([bytes, encodeFrame(next, SALT, bytes.length)]);
  return [{ ...first, format: FORMAT_VERSION }, ...rest].reduce(append, PREAMBLE);
}

function flip(bytes, bit) {
  bytes[bit >> 3] ^= 1 << (bit % 8);
}

test("varints are read back, unless the last is cut short or too large", () => {
  holds(fc.array(whole), (values) => {
    const room = Buffer.alloc(MOST_VARINT_BYTES * values.length);
    const bytes = room.subarray(
      0,
      values.reduce((at, value) => putVarint(room, at, value), 0),
    );
    expect([...readVarints(bytes)]).toEqual(values);
    expect(readVarints(Buffer.from([...bytes, 128]))).toBeUndefined();
    expect(readVarints(Buffer.from([...bytes, ...Array(7).fill(128), 16]))).toBeUndefined();
  });
});

test("a journal gives the last of each counter, and every id that any change calls gone", () => {
  holds(changes, (all) => {
    const gone = new IdRanges(all.flatMap(({ gone }) => [...gone.bounds]));
    const { state, ...findings } = parseJournal(Buffer.concat([journalOf(all), Buffer.alloc(99)]), SALT);
    expect([state.nextId, state.gone]).toEqual([all.at(-1).nextId, gone]);
    expect(findings).toMatchObject({ damagedAt: undefined, tornAt: undefined, correctedAt: [] });
  });
});

test("any one flipped bit is corrected", () => {
  holds(changes, fc.nat(), (all, place) => {
    const [bytes, { state }] = [journalOf(all), parseJournal(journalOf(all), SALT)];
    flip(bytes, place % (8 * bytes.length));
    expect(parseJournal(bytes, SALT)).toMatchObject({ state, damagedAt: undefined, correctedAt: { length: 1 } });
  });
});

test("two flipped bits in a change are a torn write at the end, and damage anywhere else", () => {
  holds(change, change, fc.uniqueArray(fc.nat(8 * 10), { minLength: 2, maxLength: 2 }), (first, second, bits) => {
    const at = journalOf([first]).length;
    const [atEnd, inside] = [journalOf([first, second]), journalOf([first, second, first])];
    for (const bit of bits) for (const bytes of [atEnd, inside]) flip(bytes, 8 * (at + HEADER_BYTES) + bit);
    expect(parseJournal(atEnd, SALT)).toMatchObject({ state: first, tornAt: at, damagedAt: undefined });
    expect(parseJournal(inside, SALT)).toMatchObject({ damagedAt: at });
  });
});

// Tape kept a file's length in 32 signed bits (square/tape#150).
test.each([31, 32, 48])("ids and limits stay exact across 2^%i", async (power) => {
  const machine = new SimulatedMachine();
  const firstId = 2 ** power - 5;
  const journal = encodeFrame({ nextId: firstId, gone: new IdRanges([0, firstId]) }, 7, PREAMBLE.length);
  machine.replaceFile(
    `/q/${formatName({ number: 2 ** power - 2, salt: 7, kind: "journal" })}`,
    Buffer.concat([PREAMBLE, journal]),
  );
  const limits = { memoryLimit: 2 ** power, diskLimit: 2 ** power };
  const open = () => openQueue("/q", { ...limits, pageEntries: 3, segmentBytes: 1024, disk: machine.spawn() });
  const expected = Array.from({ length: 20 }, (_, index) => ({ id: firstId + index, body: Buffer.alloc(300, index) }));

  let queue = await open();
  for (const { id, body } of expected) expect(await queue.publish(body)).toBe(id);
  expect(queue.stats().states.alpha).toBe(20);
  await queue.setMemoryLimit(0);
  expect(await queue.fetchBatch(8)).toMatchObject(expected.slice(0, 8));
  queue.ack([2 ** power - 1, 2 ** power]);
  await queue.close();
  queue = await open();
  expect(await queue.fetchBatch(99)).toMatchObject(expected.toSpliced(4, 2));
  machine.crash({ by: "power", seed: power });
  expect(await (await open()).publish("next")).toBeGreaterThan(expected.at(-1).id);
});

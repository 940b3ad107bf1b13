// Feeds the engine's parsers hostile bytes by way of its files. A checksum stops nearly all of those at the door,
// so most cases forge one, which lets a bad length or count reach the code that acts on it.
import { basename } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { HEADER_BYTES } from "../../impl/format/frame.js";
import { ENTRY_BYTES } from "../../impl/format/index-entry.js";
import { PREAMBLE } from "../../impl/format/journal.js";
import { parseName } from "../../impl/format/names.js";
import { forgeEntry, framesOf, reseal } from "./support/format-forgery.js";
import { lostIds, repair, stopped } from "./support/small-queue.js";
import { contentsOf, KILL, kindOf, stockedQueue, visit } from "./support/stocked-queue.js";

const RUNS = Number(process.env.VARQ_PARSER_RUNS ?? 75);
/** Every file here is a few kilobytes. */
const MOST_READ_BYTES = 2 ** 20;

const { machine } = await stockedQueue();
machine.crash(KILL);

const nth = (items, index) => items[index % items.length];
const word = fc.oneof(
  fc.constantFrom(0, 1, 31, 32, 33, 0xffff, 2 ** 30, 2 ** 31 - 1, 2 ** 31, 2 ** 32 - 1),
  fc.nat(3000),
  fc.integer({ min: 0, max: 2 ** 32 - 1 }),
);

/** `mutate` changes a file's content in place, or gives another. */
function survives(kinds, arbitrary, mutate) {
  const files = [...contentsOf(machine)].filter(([path]) => kinds.includes(kindOf(path)));
  const property = fc.asyncProperty(fc.nat(), arbitrary, async (file, mutation) => {
    const [path, original] = nth(files, file);
    const [content, image] = [Buffer.from(original), machine.image(KILL)];
    image.replaceFile(path, mutate(content, mutation, parseName(basename(path)).salt) ?? content);
    const { refusal } = await visit(image);
    if (refusal) expect(refusal.code, refusal.stack).toBe("CORRUPT");
    expect(image.log.filter(({ bytes }) => bytes > MOST_READ_BYTES)).toEqual([]);
  });
  return fc.assert(property, { seed: 1, numRuns: RUNS });
}

test("noise, and pieces of a file moved within it", () => {
  const splice = fc.record({
    at: fc.nat(),
    from: fc.nat(),
    bytes: fc.nat(600),
    noise: fc.uint8Array({ size: "large" }),
  });
  return survives(["journal", "log", "packed", "index"], splice, (content, { at, from, bytes, noise }) => {
    const cut = PREAMBLE.length + (at % content.length);
    const piece = content.subarray(from % content.length).subarray(0, bytes);
    return Buffer.concat([content.subarray(0, cut), piece, noise, content.subarray(cut + bytes)]);
  });
});

test("a block with a forged length, id, count or record size", () => {
  const forgery = fc.tuple(fc.nat(), fc.constantFrom(8, 16, 20, 24, 28, HEADER_BYTES), word);
  return survives(["log", "packed"], forgery, (content, [frame, field, value], salt) => {
    const { offset } = nth(framesOf(content, salt, 0), frame);
    content.writeUInt32LE(value, offset + field);
    reseal(content, offset, salt);
  });
});

test("an index entry with a forged id, file, offset, length, size or count", () => {
  const forgery = fc.tuple(fc.nat(), fc.integer({ min: 1, max: Math.floor(ENTRY_BYTES / 4) - 1 }), word);
  return survives(["index"], forgery, (content, [index, field, value], salt) => {
    forgeEntry(content, index % (content.length / ENTRY_BYTES), salt, (entry) => entry.writeUInt32LE(value, 4 * field));
  });
});

test("a journal with a forged number", () => {
  const forgery = fc.tuple(fc.nat(), fc.oneof(word, fc.constantFrom(-1, 0.5, 2 ** 53, "null", '"x"', "[]", "}")));
  return survives(["journal"], forgery, (content, [index, value], salt) => {
    const [{ offset, length }] = framesOf(content, salt, PREAMBLE.length);
    const json = content.toString("latin1", offset + HEADER_BYTES, offset + length);
    const number = nth([...json.matchAll(/(?<=[:,[])(?<!"format":)\d+/g)], index);
    const text = json.slice(0, number.index) + value + json.slice(number.index + number[0].length);
    const forged = Buffer.concat([content.subarray(0, offset + HEADER_BYTES), Buffer.from(text)]);
    forged.writeUInt32LE(HEADER_BYTES + text.length, offset + 8);
    reseal(forged, offset, salt);
    return forged;
  });
});

test("a repair calls a block lost if its records do not fit it, though its checksums are right", async () => {
  const { machine, logs, block } = await stopped("close");
  const content = machine.readFile(logs[0]);
  content.writeUInt32LE(5, block + HEADER_BYTES);
  reseal(content, block, parseName(basename(logs[0])).salt);
  machine.replaceFile(logs[0], content);
  expect(await repair(machine)).toMatchObject({ lost: [lostIds(1, 1, true)], setAside: { length: 2 } });
});

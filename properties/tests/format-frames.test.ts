// Walking and searching files of frames that are larger than the window they are read through.
import { expect, test } from "vitest";
import { findHeader, walkFrames } from "../../impl/files/scan.js";
import { HEADER_BYTES, markProof, readHeader, sealFrame } from "../../impl/format/frame.js";
import { formatName, parseName, parseNames } from "../../impl/format/names.js";
import { KIB, MIB } from "./support/economy.js";

const SALT = 7;

function putFrame(bytes, offset, length, fields) {
  sealFrame(bytes, offset, SALT, { offset, length, firstId: 0, headSize: 1, stamp: 0, count: 1, ...fields });
}

function sourceOf(bytes) {
  const source = { name: { salt: SALT }, bytesRead: 0 };
  source.read = async ([into], at) => {
    const found = at < bytes.length ? bytes.copy(into, 0, at) : 0;
    source.bytesRead += found;
    return found;
  };
  return source;
}

function fileOf(lengths) {
  const bytes = Buffer.alloc(lengths.reduce((sum, length) => sum + length));
  lengths.reduce((offset, length) => putFrame(bytes, offset, length) ?? offset + length, 0);
  return bytes;
}

async function walk(bytes, settings) {
  const [source, seen] = [sourceOf(bytes), []];
  const visit = ({ length }, frame) => seen.push([length, frame?.length]) > 0;
  return { end: await walkFrames(source, { from: 0, to: bytes.length, visit, ...settings }), seen, ...source };
}

const LENGTHS = [100, 200 * KIB, 100 * KIB, 33, 600 * KIB, 40 * KIB, ...Array(300).fill(KIB), 33];

test("a walk visits frames of any size, and skips content that it is not asked for", async () => {
  const bytes = fileOf(LENGTHS);
  const [whole, headers] = [await walk(bytes, { content: true }), await walk(bytes)];
  expect([whole.end, whole.seen]).toEqual([bytes.length, LENGTHS.map((length) => [length, length])]);
  expect([headers.end, headers.seen]).toEqual([bytes.length, LENGTHS.map((length) => [length, undefined])]);
  expect(headers.bytesRead).toBeLessThan(0.75 * bytes.length);
});

test("a walk stops at a frame that passes its bound, and reports one that the file cuts short", async () => {
  const bytes = fileOf([100, 100]);
  expect(await walk(bytes, { to: 199 })).toMatchObject({ end: 100, bytesRead: 199 });
  for (const [length, visited] of [
    [100, 1],
    [100 + HEADER_BYTES - 1, 1],
    [100 + HEADER_BYTES, 2],
    [199, 2],
  ]) {
    const { seen } = await walk(bytes.subarray(0, length), { to: 200, content: true });
    expect(seen.map(([, content]) => content)).toEqual([100, undefined].slice(0, visited));
  }
});

test("a search finds a header wherever it lies, up to the last byte", async () => {
  const offsets = [1, 256 * KIB - HEADER_BYTES, 256 * KIB - HEADER_BYTES + 1, 256 * KIB - 1, 300 * KIB];
  for (const offset of offsets) {
    const bytes = Buffer.alloc(offset + 40, 0x55);
    putFrame(bytes, offset, 40);
    const source = sourceOf(bytes.subarray(0, offset + HEADER_BYTES));
    expect(await findHeader(source, 0, offset + HEADER_BYTES, () => true)).toMatchObject({ offset, proof: false });
  }
  const bytes = fileOf([100, 100]);
  expect(await findHeader(sourceOf(bytes), 1, 100 + HEADER_BYTES - 1, () => true)).toBeUndefined();
  markProof(bytes, 100, SALT);
  expect(await findHeader(sourceOf(bytes), 0, MIB, ({ proof }) => proof)).toMatchObject({ offset: 100 });
});

test.each([{ firstId: -1 }, { firstId: 0.5 }, { firstId: 2 ** 53 }, { count: 101 }, { offset: 1 }])(
  "a header with a right checksum and %j is not believed",
  (fields) => {
    const bytes = Buffer.alloc(100);
    putFrame(bytes, 0, 100, fields);
    expect(readHeader(bytes, 0, SALT, 0)).toBeUndefined();
  },
);

test("nor is one with no content, or from a file with another salt", () => {
  const bytes = fileOf([HEADER_BYTES]);
  expect(readHeader(bytes, 0, SALT, 0)).toBeUndefined();
  expect(readHeader(fileOf([100]), 0, SALT + 1, 0)).toBeUndefined();
});

test("only a name that the engine could have written is taken for one of its files", () => {
  const name = { number: 12, salt: 0xab, queue: 0xcd, kind: "log" };
  const text = formatName(name);
  expect(parseName(text)).toEqual(name);
  expect(parseNames([`${text}.bak`, `copy of ${text}`, `0${text}`, "12-ab.log", "12-000000ab.txt"])).toEqual([]);
});

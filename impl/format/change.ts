/**
 * One change to the queue's state, as the content of a journal frame: JSON, a line feed, and then varints.
 * The JSON has the keys of `Listing`, and may have `marks` (a count) and `reasons` (strings). The varints are:
 *
 * - the bounds of the ranges of gone (acked, purged or expired) ids, each as its distance from the previous bound
 * - four numbers for each `Mark`: its id's distance from the previous mark's, its attempts, its due time or 0, and
 *   the position of its reason in `reasons`, counted from 1, or 0
 *
 * Format 1 has no line feed, and keeps the gone ranges' distances in the JSON, as `dead`.
 */
import type { IdRanges } from "./id-ranges.js";
import { holdsMessages, parseName } from "./names.js";
import { MOST_VARINT_BYTES, putVarint, readVarints } from "./varints.js";

const LINE_FEED = 10;
const NUMBERS_PER_MARK = 4;

/**
 * The first `bytes` of the file are durable. For an index file, `more` counts its messages, the entries of its fullest
 * page, and its entries of delayed messages. For a file of messages, `more` is its length if that may exceed `bytes`.
 */
export type FileRecord = readonly [name: string, firstId: number, endId: number, bytes: number, ...more: number[]];

/** A live message's attempts, delay and burial. Stored only if they differ from its `impliedMark`. */
export interface Mark {
  readonly id: number;
  readonly attempts: number;
  /** 0 unless it was requeued with a delay. */
  readonly dueAt: number;
  /** Set if it is buried. */
  readonly reason: string | undefined;
}

export interface Counters {
  readonly format: number;
  /** The id in the names of the queue's files. */
  readonly queue: number;
  /** No id from here on has been given out. */
  readonly nextId: number;
  /** Messages below this id may have had a delivery that was not counted. */
  readonly deliveredBelow: number;
  /** Messages below this id have had one delivery, unless a mark says otherwise or they were published with a delay. */
  readonly takenBelow: number;
  /** The id plus 1 of the message that `work` is handling alone after a crash, or 0. */
  readonly onTrial: number;
  /** Only the log with this number may be longer than its record says, and none with a higher one has been listed. */
  readonly lastLog: number;
  /** The page size that the index files were written for. */
  readonly pageEntries: number;
  /** 1 if the queue was closed, and had durably deleted every file of messages that it no longer lists. */
  readonly closed: number;
}

interface Listing extends Partial<Counters> {
  /** Files to add to the list, or to update. */
  readonly put?: readonly FileRecord[];
  /** Names of files to remove from the list. */
  readonly drop?: readonly string[];
}

export interface Change extends Listing {
  /** Acked, purged and expired ids. */
  readonly gone: IdRanges;
  /** Each replaces any earlier mark of its message. */
  readonly marks?: readonly Mark[];
}

/** The bounds of the gone ranges are not yet merged with those of other changes. */
export interface StoredChange extends Listing {
  readonly gone: Float64Array;
  readonly marks: readonly Mark[];
}

export function listsMessages([name]: FileRecord): boolean {
  const parsed = parseName(name);
  return parsed !== undefined && holdsMessages(parsed);
}

/** Leaves `start` bytes free before the content. */
export function encodeChange({ gone: { bounds }, marks = [], ...listing }: Change, start: number): Buffer {
  const places = new Map<string, number>();
  for (const { reason } of marks) if (reason !== undefined && !places.has(reason)) places.set(reason, places.size + 1);
  const json = JSON.stringify(
    marks.length === 0 ? listing : { ...listing, marks: marks.length, reasons: [...places.keys()] },
  );
  const numbers = bounds.length + NUMBERS_PER_MARK * marks.length;
  const bytes = Buffer.allocUnsafe(start + Buffer.byteLength(json) + 1 + MOST_VARINT_BYTES * numbers);
  let end = start + bytes.write(json, start);
  bytes[end++] = LINE_FEED;
  for (let at = 0, last = 0; at < bounds.length; last = bounds[at++] as number) {
    end = putVarint(bytes, end, (bounds[at] as number) - last);
  }
  let lastId = 0;
  for (const { id, attempts, dueAt, reason } of marks.length > 1 ? marks.toSorted((a, b) => a.id - b.id) : marks) {
    end = putVarint(bytes, end, id - lastId);
    end = putVarint(bytes, end, attempts);
    end = putVarint(bytes, end, dueAt);
    end = putVarint(bytes, end, reason === undefined ? 0 : (places.get(reason) as number));
    lastId = id;
  }
  return bytes.subarray(0, end);
}

/** Gives `undefined` if the content makes no sense. */
export function decodeChange(content: Buffer): StoredChange | undefined {
  const lineEnd = content.indexOf(LINE_FEED);
  try {
    const json = JSON.parse(content.toString("utf8", 0, lineEnd === -1 ? undefined : lineEnd));
    const { dead: inJson = [], marks = 0, reasons = [], ...listing } = json;
    const numbers = lineEnd === -1 ? Float64Array.from(inJson) : readVarints(content.subarray(lineEnd + 1));
    if (numbers === undefined || !isWhole(marks) || !inJson.every(isWhole) || !isListing(listing)) return undefined;
    const bounds = numbers.length - NUMBERS_PER_MARK * marks;
    if (bounds < 0 || bounds % 2 !== 0) return undefined;
    const gone = numbers.subarray(0, bounds);
    for (let at = 1; at < bounds; at++) gone[at] = (gone[at] as number) + (gone[at - 1] as number);
    return Object.assign(listing, { gone, marks: decodeMarks(numbers.subarray(bounds), reasons) });
  } catch {
    return undefined;
  }
}

function decodeMarks(numbers: Float64Array, reasons: readonly string[]): Mark[] {
  const marks: Mark[] = [];
  for (let at = 0, id = 0; at < numbers.length; at += NUMBERS_PER_MARK) {
    id += numbers[at] as number;
    const place = numbers[at + 3] as number;
    const reason = place === 0 ? undefined : String(reasons[place - 1]);
    marks.push({ id, attempts: numbers[at + 1] as number, dueAt: numbers[at + 2] as number, reason });
  }
  return marks;
}

function isListing({ put = [], drop = [], ...counters }: Listing): boolean {
  const isRecord = (record: FileRecord): boolean =>
    parseName(record[0]) !== undefined && record.slice(1).every(isWhole);
  return Object.values(counters).every(isWhole) && put.every(isRecord) && Array.isArray(drop);
}

function isWhole(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

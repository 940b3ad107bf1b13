/**
 * One change to the queue's state, as the content of a journal frame: JSON, a line feed, and then the bounds of the
 * dead ranges as varints, each the distance from the one before. Format 1 has no line feed, and keeps those
 * distances in the JSON, as `dead`.
 */
import type { IdRanges } from "./id-ranges.js";
import { holdsMessages, parseName } from "./names.js";
import { MOST_VARINT_BYTES, putVarint, readVarints } from "./varints.js";

const LINE_FEED = 10;

/**
 * `bytes` of the file are durable. An index file adds its messages and the entries of its fullest page.
 * A file of messages adds its length, if more than `bytes` of it may be left on disk.
 */
export type FileRecord = readonly [name: string, firstId: number, endId: number, bytes: number, ...more: number[]];

export interface Counters {
  readonly format: number;
  /** The id in the names of the queue's files. */
  readonly queue: number;
  /** No id from here on has been given out. */
  readonly nextId: number;
  /** Messages below this id may have been delivered. */
  readonly deliveredBelow: number;
  /** Only the log with this number may be longer than its record says, and none with a higher one has been listed. */
  readonly lastLog: number;
  /** The page size that the index files were written for. */
  readonly pageEntries: number;
  /** 1 if the queue was closed, and had durably deleted every file of messages that it no longer lists. */
  readonly closed: number;
}

interface Listing extends Partial<Counters> {
  readonly put?: readonly FileRecord[];
  readonly drop?: readonly string[];
}

export interface Change extends Listing {
  /** Acked and purged ids. */
  readonly dead: IdRanges;
}

/** The bounds of the dead ranges are not yet merged with those of other changes. */
export interface StoredChange extends Listing {
  readonly dead: Float64Array;
}

export function listsMessages([name]: FileRecord): boolean {
  const parsed = parseName(name);
  return parsed !== undefined && holdsMessages(parsed);
}

/** Leaves `start` bytes free before the content. */
export function encodeChange({ dead: { bounds }, ...listing }: Change, start: number): Buffer {
  const json = JSON.stringify(listing);
  const bytes = Buffer.allocUnsafe(start + json.length + 1 + MOST_VARINT_BYTES * bounds.length);
  let end = start + bytes.write(json, start, "latin1");
  bytes[end++] = LINE_FEED;
  for (let at = 0, last = 0; at < bounds.length; last = bounds[at++] as number) {
    end = putVarint(bytes, end, (bounds[at] as number) - last);
  }
  return bytes.subarray(0, end);
}

/** Gives `undefined` if the content makes no sense. */
export function decodeChange(content: Buffer): StoredChange | undefined {
  const lineEnd = content.indexOf(LINE_FEED);
  try {
    const { dead: inJson = [], ...listing } = JSON.parse(
      content.toString("latin1", 0, lineEnd === -1 ? undefined : lineEnd),
    );
    const dead = lineEnd === -1 ? Float64Array.from(inJson) : readVarints(content.subarray(lineEnd + 1));
    if (dead === undefined || dead.length % 2 !== 0 || !inJson.every(isWhole) || !isListing(listing)) return undefined;
    for (let at = 1; at < dead.length; at++) dead[at] = (dead[at] as number) + (dead[at - 1] as number);
    return { ...listing, dead };
  } catch {
    return undefined;
  }
}

function isListing({ put = [], drop = [], ...counters }: Listing): boolean {
  const isRecord = ([name, ...numbers]: FileRecord): boolean => parseName(name) !== undefined && numbers.every(isWhole);
  return Object.values(counters).every(isWhole) && put.every(isRecord) && Array.isArray(drop);
}

function isWhole(value: unknown): boolean {
  return Number.isSafeInteger(value) && (value as number) >= 0;
}

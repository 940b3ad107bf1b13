/**
 * A journal file is the line `varq VERSION`, then frames of JSON, then zeros. The first frame is a
 * checkpoint: the whole state. Each later one is a change to it, and a proof of those before.
 * A crash can tear only the last change, since a checkpoint is durable before its file gets its name.
 */

import { corrupt, QueueError } from "../errors.js";
import type { Disk } from "../files/disk.js";
import { HEADER_BYTES, markProof, sealFrame } from "./frame.js";
import { IdRanges } from "./id-ranges.js";
import { type FileName, parseName } from "./names.js";
import { isProvenAfter, walkFrames } from "../files/scan.js";
import { readFully, withFile } from "../files/transfer.js";

export const FORMAT_VERSION = 1;
export const PREAMBLE: Buffer = Buffer.from(`varq ${FORMAT_VERSION}\n`);

/** `bytes` of the file are durable. An index file adds its messages and the entries of its fullest page. */
export type FileRecord = readonly [name: string, firstId: number, endId: number, bytes: number, ...index: number[]];

export interface Counters {
  /** No id from here on has been given out. */
  readonly nextId: number;
  /** Messages below this id may have been delivered. */
  readonly deliveredBelow: number;
  /** The number of the newest log file that was ever listed. */
  readonly lastLog: number;
  /** The page size that the index files were written for. */
  readonly pageEntries: number;
}

export interface Change extends Partial<Counters> {
  readonly put?: readonly FileRecord[];
  readonly drop?: readonly string[];
  /** Acked and purged ids. */
  readonly dead: IdRanges;
}

export interface JournalState extends Counters {
  readonly files: Map<string, FileRecord>;
  readonly dead: IdRanges;
}

export function emptyState(): JournalState {
  return { nextId: 0, deliveredBelow: 0, lastLog: 0, pageEntries: 0, files: new Map(), dead: new IdRanges() };
}

export function encodeChange(change: Change, salt: number, offset: number): Buffer {
  // Each bound is stored as the distance from the one before, which keeps large ids short.
  const dead = change.dead.toBounds().map((bound, index, all) => bound - (all[index - 1] ?? 0));
  const json = JSON.stringify({ ...change, dead });
  const frame = Buffer.allocUnsafe(HEADER_BYTES + json.length);
  frame.write(json, HEADER_BYTES);
  sealFrame(frame, 0, salt, { offset, length: frame.length, firstId: 0, headSize: 0, count: 0 });
  markProof(frame, 0, salt);
  return frame;
}

/** Changes nothing. Throws `UNSUPPORTED_FORMAT` or `CORRUPT`. */
export function readJournal(disk: Disk, path: string, name: FileName): Promise<JournalState> {
  return withFile(disk, path, { mode: "read" }, async (file) => {
    const source = { name, read: (buffers: readonly Uint8Array[], at: number) => readFully(file, buffers, at) };
    const start = Buffer.alloc(HEADER_BYTES);
    await source.read([start], 0);
    checkVersion(start, path);

    const size = await file.size();
    const state = emptyState();
    const dead: number[] = [];
    const end = await walkFrames(source, {
      from: PREAMBLE.length,
      to: size,
      content: true,
      visit(_, frame): boolean {
        if (frame !== undefined) applyChange(state, dead, frame);
        return frame !== undefined;
      },
    });
    if (end === PREAMBLE.length || (await isProvenAfter(source, end, size))) {
      throw corrupt(`${path} is damaged at byte ${end}, which hides what was acked`);
    }
    return { ...state, dead: new IdRanges(dead) };
  });
}

function checkVersion(start: Buffer, path: string): void {
  const version = Number(/^varq ([1-9]\d*)\n/.exec(start.toString("latin1"))?.[1]);
  if (version === FORMAT_VERSION) return;
  if (Number.isNaN(version)) throw corrupt(`${path} is damaged in its first line`);
  throw new QueueError(
    "UNSUPPORTED_FORMAT",
    `${path} is in format ${version}, and this varq reads format ${FORMAT_VERSION}. Upgrade varq to open it; if no newer varq wrote it, its first line is damaged.`,
  );
}

export function applyChange(state: JournalState, dead: number[], frame: Buffer): void {
  const { put = [], drop = [], dead: distances, ...counters } = decode(frame);
  Object.assign(state, counters);
  for (const record of put) state.files.set(record[0], record);
  for (const name of drop) state.files.delete(name);
  let bound = 0;
  for (const distance of distances) {
    bound += distance;
    dead.push(bound);
  }
}

type StoredChange = Omit<Change, "dead"> & { readonly dead: readonly number[] };

function decode(frame: Buffer): StoredChange {
  try {
    const change: StoredChange = JSON.parse(frame.toString("latin1", HEADER_BYTES));
    const { put = [], drop: _, dead, ...counters } = change;
    const numbers = [Object.values(counters), dead, ...put.map((record) => record.slice(1))].flat();
    const areWhole = numbers.every((value) => Number.isSafeInteger(value) && (value as number) >= 0);
    if (areWhole && dead.length % 2 === 0 && put.every(([name]) => parseName(name))) return change;
  } catch {
    // Its shape is wrong, which is reported below.
  }
  throw corrupt("The journal holds a change that makes no sense");
}

/**
 * A journal file is the line `varq VERSION`, then frames, then unused space. The first frame is a checkpoint: the
 * whole state. Each later one is a change to it, written only once the earlier frames are durable. A crash can tear
 * only the last change, since a checkpoint is durable before its file gets its name.
 *
 * A frame's CRC locates one flipped bit. Its id field holds a second checksum, which confirms the correction.
 */
import {
  type Change,
  type Counters,
  decodeChange,
  encodeChange,
  type FileRecord,
  type Mark,
  type StoredChange,
} from "./change.js";
import {
  contentIsIntact,
  HEADER_BYTES,
  type Header,
  markProof,
  readHeader,
  sealFrame,
  searchHeader,
  unflipContent,
  unflipHeader,
} from "./frame.js";
import { IdRanges } from "./id-ranges.js";

export const FORMAT_VERSION = 2;
export const PREAMBLE: Buffer = firstLine(FORMAT_VERSION);

export interface JournalState extends Counters {
  readonly files: Map<string, FileRecord>;
  readonly gone: IdRanges;
  /** By id, for live messages. */
  readonly marks: Map<number, Mark>;
}

export interface ParsedJournal {
  /** If `damagedAt` is set, this comes from the intact frames only, so `gone` may be incomplete. */
  readonly state: JournalState;
  /** Whether anything in the file shows that varq wrote it. */
  readonly isRecognised: boolean;
  /** The offset of the first damage that hides part of the state. */
  readonly damagedAt: number | undefined;
  /** The offset of each line or frame in which a flipped bit was corrected. */
  readonly correctedAt: readonly number[];
  /** The offset of the last change, if it is torn. */
  readonly tornAt: number | undefined;
}

export function emptyState(queue: number): JournalState {
  return {
    format: FORMAT_VERSION,
    queue,
    nextId: 0,
    deliveredBelow: 0,
    lastLog: 0,
    pageEntries: 0,
    takenBelow: 0,
    onTrial: 0,
    closed: 0,
    files: new Map(),
    gone: new IdRanges(),
    marks: new Map(),
  };
}

export function encodeFrame(change: Change, salt: number, offset: number): Buffer {
  const frame = encodeChange(change, HEADER_BYTES);
  const firstId = secondChecksum(frame.subarray(HEADER_BYTES));
  sealFrame(frame, 0, salt, { offset, length: frame.length, firstId, headSize: 0, stamp: 0, count: 0 });
  markProof(frame, 0, salt);
  return frame;
}

/** Corrects flipped bits in `bytes`. A state in a newer format says so in its `format`, and is otherwise unreliable. */
export function parseJournal(bytes: Buffer, salt: number): ParsedJournal {
  const changes: StoredChange[] = [];
  const correctedAt: number[] = [];
  let damagedAt: number | undefined;
  let tornAt: number | undefined;
  for (let at = PREAMBLE.length; at + HEADER_BYTES <= bytes.length; ) {
    const frame = readFrame(bytes, at, salt);
    if (frame?.content !== undefined) {
      const change = decodeChange(frame.content);
      if (change === undefined) damagedAt ??= at;
      else changes.push(change);
      if (frame.isCorrected) correctedAt.push(at);
      at += frame.header.length;
      continue;
    }
    const next = searchHeader(bytes, at + 1, 0, salt, () => true);
    if (next === undefined) {
      if (frame !== undefined) tornAt = at;
      break;
    }
    damagedAt ??= at;
    at = next.offset;
  }
  // A queue of format 1 takes its id from its journal, so that an upgrade that is cut off picks the same one again.
  const state = applied({ ...emptyState(salt), format: 1 }, changes);
  const named = Number(/^varq ([1-9]\d*)\n/.exec(bytes.toString("latin1", 0, HEADER_BYTES))?.[1]);
  const wrongBits = bitsApart(bytes, firstLine(state.format));
  const isRecognised = changes.length > 0 || !Number.isNaN(named);
  if (changes.length === 0) damagedAt ??= PREAMBLE.length;
  if (changes.length > 0 && wrongBits === 1) correctedAt.unshift(0);
  else if (named > FORMAT_VERSION) Object.assign(state, { format: named });
  else if (Number.isNaN(named)) damagedAt = 0;
  return { state, isRecognised, damagedAt, correctedAt, tornAt };
}

interface Frame {
  readonly header: Header;
  /** Undefined if it is damaged. */
  readonly content: Buffer | undefined;
  readonly isCorrected: boolean;
}

function readFrame(bytes: Buffer, at: number, salt: number): Frame | undefined {
  const hadFlippedHeader = unflipHeader(bytes, at, salt);
  const header = readHeader(bytes, at, salt, at);
  if (header === undefined) return undefined;
  const broken = { header, content: undefined, isCorrected: false };
  if (at + header.length > bytes.length) return broken;
  const content = bytes.subarray(at + HEADER_BYTES, at + header.length);
  if (contentIsIntact(bytes, at, header)) return { header, content, isCorrected: hadFlippedHeader };
  if (!unflipContent(bytes, at, header)) return broken;
  // Format 1 has no second checksum.
  const isConfirmed = header.firstId === 0 ? decodeChange(content) : header.firstId === secondChecksum(content);
  return isConfirmed ? { header, content, isCorrected: true } : broken;
}

function applied(state: JournalState, changes: readonly StoredChange[]): JournalState {
  const bounds = new Float64Array(changes.reduce((sum, { gone }) => sum + gone.length, 0));
  let filled = 0;
  for (const { put = [], drop = [], gone, marks: _, ...counters } of changes) {
    Object.assign(state, counters);
    for (const record of put) state.files.set(record[0], record);
    for (const name of drop) state.files.delete(name);
    bounds.set(gone, filled);
    filled += gone.length;
  }
  const gone = new IdRanges(bounds);
  for (const { marks } of changes) for (const mark of marks) if (!gone.has(mark.id)) state.marks.set(mark.id, mark);
  return { ...state, gone };
}

function firstLine(version: number): Buffer {
  return Buffer.from(`varq ${version}\n`);
}

function bitsApart(bytes: Buffer, expected: Buffer): number {
  if (expected.equals(bytes.subarray(0, expected.length))) return 0;
  return expected.reduce((sum, byte, at) => sum + (byte ^ (bytes[at] ?? 0)).toString(2).replaceAll("0", "").length, 0);
}

/** FNV-1a, which has nothing in common with a CRC. Never 0. */
function secondChecksum(content: Buffer): number {
  let hash = 0x811c9dc5;
  for (let at = 0; at < content.length; at++) hash = Math.imul(hash ^ (content[at] as number), 0x01000193);
  return (hash >>> 0) + 1;
}

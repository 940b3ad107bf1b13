import { bodySizeOf } from "../../format/envelope.js";
import { addRange, IdRanges } from "../../format/id-ranges.js";
import type { FileName } from "../../format/names.js";
import { eachRecordOfFrame } from "../../format/records.js";
import { KIND, kindOf } from "../../format/stamp.js";
import type { BlockFile } from "../blocks/block-file.js";
import { walkBlocks } from "./walk.js";

/** What is known of a file of messages before it is read. */
export interface Expectation {
  /** The length known to have held whole blocks. Past it, bad bytes count as damage only if a block follows them. */
  readonly provenBytes: number;
  /** No id in the file is outside these. */
  readonly firstId: number;
  readonly endId: number;
}

export interface Harm {
  readonly offset: number;
  readonly firstId: number;
  readonly endId: number;
  /** Whether every id in the range was in the damaged bytes. Otherwise the neighbouring blocks only bound them. */
  readonly exact: boolean;
}

/** A log or packed file, with every checksum verified. */
export interface Segment {
  readonly file: { readonly name: FileName; readonly bytes: number };
  readonly intact: IdRanges;
  /** The first intact id, or `Infinity`. */
  readonly firstId: number;
  /** Where the last intact block ends. */
  readonly endOffset: number;
  readonly harms: Harm[];
  /** The intact messages that are not gone, and their bodies' bytes. */
  readonly messages: number;
  readonly bodyBytes: number;
}

export async function verifySegment(file: BlockFile, expected: Expectation, gone: IdRanges): Promise<Segment> {
  const intact: number[] = [];
  const harms: Harm[] = [];
  const totals = { endOffset: 0, messages: 0, bodyBytes: 0 };
  let nextId = expected.firstId;
  await walkBlocks(file, {
    from: 0,
    to: file.bytes,
    visit(header, frame): void {
      const { offset, firstId } = header;
      nextId = firstId + header.count;
      if (frame === undefined) {
        harms.push({ offset, firstId, endId: nextId, exact: true });
        return;
      }
      addRange(intact, firstId, nextId);
      totals.endOffset = offset + header.length;
      eachRecordOfFrame(frame, header, (id, stored, stamp) => {
        if (gone.has(id)) return;
        totals.messages++;
        totals.bodyBytes += kindOf(stamp) === KIND.plain ? stored.length : bodySizeOf(stored);
      });
    },
    skipped(offset, next): void {
      if (next === undefined && offset >= expected.provenBytes) return;
      const endId = next?.firstId ?? expected.endId;
      // A block holds at least one message.
      harms.push({ offset, firstId: nextId, endId, exact: endId === nextId + 1 });
    },
  });
  return { file, intact: new IdRanges(intact), firstId: intact[0] ?? Number.POSITIVE_INFINITY, harms, ...totals };
}

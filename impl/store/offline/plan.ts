import { formatName } from "../../format/names.js";
import { rangesOf, union, without } from "./ranges.js";
import type { Segment } from "./segment.js";
import type { Survey } from "./survey.js";

/** A stretch of the repaired queue: the live messages that one segment has within a range of ids. */
export interface Part {
  readonly segment: Segment;
  readonly firstId: number;
  endId: number;
  messages: number;
}

/** In id order, with each live and intact message in exactly one part. */
export function planParts({ segments, unlistedSegments, state }: Survey): Part[] {
  const pieces: Part[] = [];
  const earlier: Segment[] = [];
  // Listed files go first, so that a compaction's leftovers only fill their gaps. That keeps the parts few.
  for (const segment of [...segments, ...unlistedSegments]) {
    const taken = union(earlier.filter((other) => overlap(other, segment)).map(({ intact }) => intact));
    for (const [firstId, endId] of rangesOf(without(without(segment.intact, state.gone), taken))) {
      pieces.push({ segment, firstId, endId, messages: endId - firstId });
    }
    earlier.push(segment);
  }
  const parts: Part[] = [];
  for (const piece of pieces.sort((a, b) => a.firstId - b.firstId)) {
    const last = parts.at(-1);
    if (last?.segment !== piece.segment) parts.push(piece);
    else {
      last.endId = piece.endId;
      last.messages += piece.messages;
    }
  }
  return parts;
}

/** The parts whose files can be kept without copying, so that a repair copies little more than what is damaged. */
export function standingParts(parts: readonly Part[], { state, segments }: Survey): Set<Part> {
  const logs = segments.filter(({ file, endOffset }) => file.name.kind === "log" && endOffset > 0);
  const newestLog = logs.at(-1);
  // After a failed sync the cache can hold what the disk does not. Only the newest log can be affected.
  const isDurable = (segment: Segment): boolean =>
    segment.endOffset === state.files.get(formatName(segment.file.name))?.[3] ||
    (logs.includes(segment) && segment !== newestLog);
  const stands = (part: Part): boolean =>
    part.segment.harms.length === 0 &&
    isDurable(part.segment) &&
    parts.every((other) => other === part || !overlap(other.segment, part.segment));
  return new Set(parts.filter(stands));
}

function overlap(a: Segment, b: Segment): boolean {
  return a.firstId < b.intact.endId && b.firstId < a.intact.endId;
}

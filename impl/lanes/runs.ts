import type { Chunk } from "../files/chunks.js";
import { PREFIX_BYTES, sizeAt } from "../format/records.js";
import { Run, type RunList } from "../store/index.js";

export function inRam(run: Run, chunk: Chunk, start: number, end: number): Run {
  chunk.retain();
  run.chunk = chunk;
  run.start = start;
  run.end = end;
  return run;
}

export function advance(lane: RunList, head: Run, count: number, nextSize: number): void {
  head.id += count;
  head.count -= count;
  head.headSize = nextSize;
  lane.messages -= count;
}

export function adjoins(older: Run, newer: Run): boolean {
  return older.block === newer.block && older.endId === newer.id && older.indexed === newer.indexed;
}

/** Splits an alpha run before the first record, other than its head, that `cutsBefore` picks. Gives the newer part. */
export function split(run: Run, cutsBefore: (start: number, end: number) => boolean): Run | undefined {
  const chunk = run.chunk as Chunk;
  let start = run.start + PREFIX_BYTES + run.headSize;
  for (let kept = 1; kept < run.count; kept++) {
    const size = sizeAt(chunk.bytes, start);
    const end = start + PREFIX_BYTES + size;
    if (cutsBefore(start, end)) {
      const newer = new Run(run.id + kept, run.count - kept, size, run.stamp, run.persistent, run.indexed, run.block);
      inRam(newer, chunk, start, run.end);
      run.count = kept;
      run.end = start;
      return newer;
    }
    start = end;
  }
  return undefined;
}

import type { DiskFile } from "../../files/disk.js";
import { type FrameSource, findHeader, walkFrames } from "../../files/scan.js";
import { readFully } from "../../files/transfer.js";
import type { Header } from "../../format/frame.js";
import type { FileName } from "../../format/names.js";
import { recordsFit } from "../../format/records.js";

export interface DamagedWalk {
  readonly from: number;
  readonly to: number;
  /** `frame` is given if its content is intact, and its records fit it; it is only valid during the call. */
  visit(header: Header, frame: Buffer | undefined): void;
  /** Called when there is no intact header from `offset` up to `next`, or up to the end of the file. */
  skipped?(offset: number, next: Header | undefined): void;
  pause?(): Promise<void>;
}

export function asFrameSource(name: FileName, file: DiskFile): FrameSource {
  return { name, read: (buffers, offset) => readFully(file, buffers, offset) };
}

/** Visits every block whose header is intact. Headers are salted and hold their offset, so no body can imitate one. */
export async function walkBlocks(source: FrameSource, walk: DamagedWalk): Promise<void> {
  const { to, pause } = walk;
  const visit = (header: Header, frame: Buffer | undefined): boolean => {
    walk.visit(header, frame && recordsFit(frame, 0, header) ? frame : undefined);
    return true;
  };
  for (let from = walk.from; from < to; ) {
    const stop = await walkFrames(source, { from, to, content: true, visit, pause });
    if (stop >= to) return;
    const next = await findHeader(source, stop + 1, to, () => true);
    walk.skipped?.(stop, next);
    from = next?.offset ?? to;
  }
}

import { corrupt } from "../../errors.js";
import { walkFrames } from "../../files/scan.js";
import type { IdRanges } from "../../format/id-ranges.js";
import { pageEnd } from "../../format/index-entry.js";
import { formatName } from "../../format/names.js";
import { Block } from "./block.js";
import type { BlockFile } from "./block-file.js";
import { Run } from "./run.js";

export interface Search {
  readonly firstId: number;
  readonly endId: number;
  /** A block known to come before the range, which saves walking its file from the start. */
  readonly after?: Block | undefined;
  /** A file whose ids are all gone is skipped, but the runs that are found may still include gone ids. */
  readonly gone: IdRanges;
  readonly pageEntries: number;
  found(run: Run): void;
  pause?(): Promise<void>;
}

/** Finds the messages in a range of ids from the block headers alone, in the order of the files. */
export async function locateRuns(files: readonly BlockFile[], search: Search): Promise<void> {
  const { after, gone, pageEntries, pause } = search;
  for (const file of files) {
    const firstId = Math.max(search.firstId, file.firstId);
    const endId = Math.min(search.endId, file.endId);
    if (gone.countOutside(firstId, endId) === 0) continue;
    const persistent = file.name.kind !== "spill";
    const to = file.bytes;
    let passed = false;
    const end = await walkFrames(file, {
      from: after?.file === file ? after.offset : 0,
      to,
      pause,
      visit(header): boolean {
        const block = new Block(file, header.offset, header.length);
        const whole = new Run(header.firstId, header.count, header.headSize, header.stamp, persistent, true, block);
        const runsEnd = Math.min(endId, whole.endId);
        for (let id = Math.max(firstId, header.firstId); id < runsEnd; id = pageEnd(id, pageEntries)) {
          search.found(whole.part(id, Math.min(runsEnd, pageEnd(id, pageEntries))));
        }
        passed = persistent && whole.endId >= endId;
        return !passed;
      },
    });
    if (!passed && end < to) {
      throw corrupt(`${formatName(file.name)} is damaged at byte ${end}, which hides what messages it holds`);
    }
  }
}

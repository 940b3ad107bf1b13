import { bisect } from "../../format/bisect.js";
import type { Move, Run } from "../blocks/run.js";
import type { Packed } from "./pack.js";

/** The move of runs to their copies in `blocks`. A copy splits its run where its blocks end, and at any holes. */
export function moveInto(blocks: Packed["blocks"]): Move {
  return (run) => {
    const parts: Run[] = [];
    const first = bisect(0, blocks.length, (at) => (blocks[at]?.endId as number) <= run.id);
    for (let at = first, copy = blocks[at]; copy !== undefined && copy.firstId < run.endId; copy = blocks[++at]) {
      parts.push(run.part(Math.max(run.id, copy.firstId), Math.min(run.endId, copy.endId), copy.block));
    }
    return parts.length > 0 ? parts : [run];
  };
}

import { type Content, SECTOR_BYTES } from "./content.js";
import type { Draw } from "./draw.js";

export const PATTERNS = [
  "none",
  "all",
  "first",
  "last",
  "one",
  "allButFirst",
  "allButLast",
  "allButOne",
  "prefix",
  "random",
] as const;
export const FILLERS = ["zeros", "garbage", "stale"] as const;

/** Which of some unsynced changes, oldest first, outlive a power loss. */
export type Pattern = (typeof PATTERNS)[number];
/** What a file shows where its length survived and its content did not. `stale` is a deleted file's data. */
export type Filler = (typeof FILLERS)[number];

/** What a power loss spares. The seed decides whatever is left out. */
export interface Survival {
  readonly sectors?: Pattern | undefined;
  readonly lengths?: Pattern | undefined;
  /** Creations, renames and deletions. */
  readonly names?: Pattern | undefined;
  readonly filler?: Filler | undefined;
}

/** A quarter of the draws are the two extremes. Lengths lean to surviving, since a lost length hides the sectors. */
export function drawSurvival(draw: Draw, fixed: Survival): { [K in keyof Survival]-?: NonNullable<Survival[K]> } {
  const extreme = draw.chance(1 / 4) ? draw.among(["none", "all"] as const) : undefined;
  return {
    sectors: fixed.sectors ?? extreme ?? draw.among(PATTERNS),
    lengths: fixed.lengths ?? extreme ?? (draw.chance(1 / 2) ? "all" : draw.among(PATTERNS)),
    names: fixed.names ?? extreme ?? (draw.chance(1 / 4) ? "all" : draw.among(PATTERNS)),
    filler: fixed.filler ?? draw.among(FILLERS),
  };
}

export function survivors<T>(changes: readonly T[], pattern: Pattern, draw: Draw): T[] {
  const [picked, last] = [draw.below(changes.length), changes.length - 1];
  const rules: Record<Pattern, (index: number) => boolean> = {
    none: () => false,
    all: () => true,
    first: (index) => index === 0,
    last: (index) => index === last,
    one: (index) => index === picked,
    allButFirst: (index) => index !== 0,
    allButLast: (index) => index !== last,
    allButOne: (index) => index !== picked,
    prefix: (index) => index <= picked,
    random: () => draw.chance(1 / 2),
  };
  return changes.filter((_, index) => rules[pattern](index));
}

/** The sector that shows where a file grew and the data was lost. Undefined means zeros. */
export function junk(filler: Filler, sector: number, deleted: Content | undefined, draw: Draw): Uint8Array | undefined {
  if (filler === "zeros") return undefined;
  const bytes = Buffer.allocUnsafe(SECTOR_BYTES);
  if (filler === "stale" && deleted) deleted.copyTo(bytes, sector * SECTOR_BYTES);
  else for (let at = 0; at < SECTOR_BYTES; at += 4) bytes.writeUInt32LE(draw.below(2 ** 32), at);
  return bytes;
}

/** Reads a whole queue directory and changes nothing. `inspect` reports the result, and `repair` acts on it. */
import type { Contents } from "../../files/contents.js";
import type { Disk } from "../../files/disk.js";
import type { JournalState } from "../../format/journal.js";
import type { LostIds } from "../../types.js";
import { readChangingContents, readSizes } from "./listing.js";
import { lostIds } from "./losses.js";
import { type Verified, verifyFiles } from "./verify.js";

export interface Survey extends Verified {
  readonly contents: Contents;
  /** File sizes, by name. */
  readonly sizes: ReadonlyMap<string, number>;
  readonly state: JournalState;
  readonly lost: LostIds[];
}

export async function survey(disk: Disk, path: string, inUse = false): Promise<Survey> {
  // Sizes first: a log is listed before it is written to, so the journal then knows each log that has content.
  const sizes = await readSizes(disk, path);
  const contents = await readChangingContents(disk, path, inUse);
  const { state } = contents;
  const verified = await verifyFiles(disk, path, contents, sizes);
  return { ...verified, contents, sizes, state, lost: lostIds(verified, state.gone) };
}

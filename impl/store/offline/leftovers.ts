/** A repair that is killed before its commit leaves copies, which take the room that the next repair needs. */
import type { Directory } from "../../files/directory.js";
import { withFile } from "../../files/transfer.js";
import { type FileName, formatName } from "../../format/names.js";
import { union, without } from "./ranges.js";
import type { Segment } from "./segment.js";
import { type Survey, survey } from "./survey.js";

/** Surveys a locked queue. If it is damaged, first deletes the files that a killed repair or import left. */
export async function surveyWithoutLeftovers(directory: Directory): Promise<Survey> {
  const { disk, path } = directory;
  const surveyed = await survey(disk, path);
  if (surveyed.damage.length === 0) return surveyed;
  // Even with nothing to delete. A format 1 queue without its journal gets a new id once the copies are gone, so any
  // that an earlier repair deleted would return from a power loss as another queue's files.
  await directory.sync();
  const { leftovers, keptCopies } = sortOut(surveyed);
  if (leftovers.length === 0) return surveyed;
  // A copy that stays may be only in the cache, and may be about to become the only one.
  for (const name of keptCopies) await withFile(directory.open(name, { mode: "update" }), (file) => file.sync());
  for (const name of leftovers) await directory.remove(name);
  return survey(disk, path);
}

interface Sorted {
  /** Spare and incoming files, and unlisted packed files whose messages are intact in files that stay. */
  readonly leftovers: FileName[];
  /** The other unlisted packed files. */
  readonly keptCopies: FileName[];
}

function sortOut({ contents, state, segments, unlistedSegments, journalIsWhole }: Survey): Sorted {
  const leftovers = contents.files.filter(({ kind }) => kind === "spare" || kind === "incoming");
  const kept: Segment[] = [];
  const isUnlistedCopy = (name: FileName): boolean => name.kind === "packed" && !state.files.has(formatName(name));
  // A repair's copies come after their sources in this order.
  for (const segment of [...segments, ...unlistedSegments]) {
    const { file, intact, harms, endOffset } = segment;
    // Without the journal, a torn copy looks like a damaged original, whose bad bytes must be set aside.
    const isAccountedFor = journalIsWhole || (harms.length === 0 && endOffset === file.bytes);
    const isRedundant = () => without(intact, union(kept.map((other) => other.intact))).count === 0;
    if (isUnlistedCopy(file.name) && isAccountedFor && isRedundant()) leftovers.push(file.name);
    else kept.push(segment);
  }
  return { leftovers, keptCopies: kept.map(({ file }) => file.name).filter(isUnlistedCopy) };
}

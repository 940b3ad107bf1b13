/** A repair that is killed before its commit leaves copies, which take the room that the next repair needs. */
import type { Directory } from "../../files/directory.js";
import { type FileName, formatName } from "../../format/names.js";
import { union, without } from "./ranges.js";
import type { Segment } from "./segment.js";
import { type Survey, survey } from "./survey.js";

/** Surveys a locked queue. If it is damaged, first deletes the files that a killed repair may have left. */
export async function surveyForRepair(directory: Directory): Promise<Survey> {
  const { disk, path } = directory;
  const surveyed = await survey(disk, path);
  const leftovers = surveyed.damage.length > 0 ? leftoversIn(surveyed) : [];
  for (const name of leftovers) await directory.remove(name);
  return leftovers.length > 0 ? survey(disk, path) : surveyed;
}

/** Spare files, which hold no live message, and unlisted packed files whose messages are intact in files that stay. */
function leftoversIn({ contents, state, segments, spares, journalIsWhole }: Survey): FileName[] {
  const leftovers = contents.files.filter(({ kind }) => kind === "spare");
  const kept: Segment[] = [];
  // A repair's copies come after their sources in this order.
  for (const segment of [...segments, ...spares]) {
    const { file, intact, harms, endOffset } = segment;
    const isUnlistedCopy = file.name.kind === "packed" && !state.files.has(formatName(file.name));
    // Without the journal, a torn copy looks like a damaged original, whose bad bytes must be set aside.
    const isAccountedFor = journalIsWhole || (harms.length === 0 && endOffset === file.bytes);
    const isRedundant = () => without(intact, union(kept.map((other) => other.intact))).count === 0;
    if (isUnlistedCopy && isAccountedFor && isRedundant()) leftovers.push(file.name);
    else kept.push(segment);
  }
  return leftovers;
}

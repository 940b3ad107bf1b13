/** A user's file could have a name like ours by chance, so a name alone does not make a file part of the queue. */
import { searchHeader } from "../format/frame.js";
import { ENTRY_BYTES, readEntry } from "../format/index-entry.js";
import type { ParsedJournal } from "../format/journal.js";
import { type FileName, formatName, holdsMessages } from "../format/names.js";

const MOST_SEARCHED_BYTES = 16 * 2 ** 20;

export type ReadStart = (name: FileName, mostBytes: number) => Promise<Buffer>;

/**
 * The files that the journal lists, that have a checksum made with their name's salt, or that share a queue id with one
 * of those.
 */
export async function provenFiles(
  numbered: readonly FileName[],
  journal: ParsedJournal | undefined,
  startOf: ReadStart,
): Promise<FileName[]> {
  const candidates = numbered.filter(({ kind }) => kind !== "journal");
  const queues = new Set([journal?.isRecognised ? journal.state.queue : undefined]);
  const isOfKnownQueue = ({ queue }: FileName): boolean => queue !== undefined && queues.has(queue);
  const isJournalWhole = journal !== undefined && journal.damagedAt === undefined;
  const proven = new Set<FileName>();
  for (const name of candidates) {
    const isProven =
      isOfKnownQueue(name) ||
      journal?.state.files.has(formatName(name)) ||
      hasChecksum(name, await startOf(name, ENTRY_BYTES)) ||
      // Whatever damaged the journal may have damaged this file's start too, and repair must still find the file.
      (!isJournalWhole && holdsMessages(name) && hasChecksum(name, await startOf(name, MOST_SEARCHED_BYTES)));
    if (!isProven) continue;
    proven.add(name);
    queues.add(name.queue);
  }
  return candidates.filter((name) => proven.has(name) || isOfKnownQueue(name));
}

function hasChecksum(name: FileName, start: Buffer): boolean {
  const { kind, salt } = name;
  const isIndex = kind === "index" || kind === "pages";
  return (isIndex ? readEntry(start, 0, name, 0) : searchHeader(start, 0, 0, salt, () => true)) !== undefined;
}

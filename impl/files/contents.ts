/** Works out what a directory holds, and which of its files are provably the queue's. Changes nothing. */
import { join } from "node:path";
import { codeOf, QueueError } from "../errors.js";
import { emptyState, FORMAT_VERSION, type JournalState, type ParsedJournal, parseJournal } from "../format/journal.js";
import { type FileName, formatName, holdsMessages, LOCK_NAME, parseNames, RESERVE_NAME } from "../format/names.js";
import type { Finding } from "../types.js";
import type { Disk } from "./disk.js";
import { withNotedAcks } from "./noted-acks.js";
import { provenFiles, type ReadStart } from "./proven.js";
import { readFully, withFile } from "./transfer.js";

// What file systems, desktops and version control put in a directory that is otherwise empty.
const HARMLESS_NAMES = [LOCK_NAME, RESERVE_NAME, "lost+found", ".DS_Store", ".gitkeep", ".keep", ".gitignore"];
const MOST_JOURNAL_BYTES = 2 ** 30;

export interface Contents {
  /** Every name in the directory. */
  readonly names: readonly string[];
  /** Oldest first. The newest is the journal; one before it was left by an unfinished checkpoint. */
  readonly journals: readonly FileName[];
  /** The queue's other numbered files, listed or not, oldest first. */
  readonly files: readonly FileName[];
  /** No file of the queue has had a higher number. */
  readonly lastNumber: number;
  /** If `journalDamage` is set, only the part that could be salvaged. */
  readonly state: JournalState;
  readonly journalDamage: Finding | undefined;
  /** Faults in the journal that do not stop an open: corrected bits, and a torn last write. */
  readonly mended: readonly Finding[];
  /** A file that shows the directory to hold another queue too, or another copy of this one. */
  readonly intruder: Finding | undefined;
}

/** Throws `NOT_A_QUEUE` for a directory with other files and no queue, and `UNSUPPORTED_FORMAT`. */
export async function readContents(disk: Disk, path: string): Promise<Contents> {
  const names = await disk.list(path);
  const numbered = parseNames(names);
  const startOf = (name: FileName, mostBytes: number): Promise<Buffer> =>
    readStart(disk, join(path, formatName(name)), mostBytes);

  const hasReserve = names.includes(RESERVE_NAME);
  const { journals, parsed } = await readJournals(numbered, hasReserve, startOf);
  const journal = journals.at(-1);
  if (journal !== undefined && parsed !== undefined) requireSupported(parsed.state, join(path, formatName(journal)));

  const files = await provenFiles(numbered, parsed, (name, mostBytes) => startOf(name, mostBytes).catch(ifGone));
  const isQueue = parsed?.isRecognised || files.length > 0 || (journal !== undefined && hasReserve);
  if (!isQueue) requireNothingElse(names, path);

  const isWhole = parsed !== undefined && parsed.damagedAt === undefined;
  const queue = isWhole ? parsed.state.queue : files.find((name) => name.queue !== undefined)?.queue;
  const heard = { ...(parsed?.state ?? emptyState(0)), queue: queue ?? journal?.salt ?? disk.random() };
  const state = isWhole ? await withNotedAcks(disk, path, files, heard) : heard;
  const hasContent = async (name: FileName): Promise<boolean> => (await startOf(name, 1).catch(ifGone)).length > 0;
  return {
    names,
    journals,
    files,
    lastNumber: Math.max(state.lastLog, journal?.number ?? 0, files.at(-1)?.number ?? 0),
    state,
    journalDamage: describeDamage(journal, parsed, files),
    mended: journal === undefined || parsed === undefined ? [] : describeMended(formatName(journal), parsed),
    intruder: await findIntruder(journals, files, state, hasReserve, hasContent),
  };
}

export function requireNoIntruder({ intruder }: Contents, path: string): void {
  if (intruder === undefined) return;
  const advice = "Nothing was changed. Restore a backup into an empty directory, or move the added files away.";
  throw new QueueError("CORRUPT", `${join(path, intruder.file)} ${intruder.problem}. ${advice}`);
}

/** Skips files that only have a journal's name. The newest is kept anyway if it could be the damaged journal. */
async function readJournals(
  numbered: readonly FileName[],
  hasReserve: boolean,
  startOf: ReadStart,
): Promise<{ journals: FileName[]; parsed: ParsedJournal | undefined }> {
  const all: { name: FileName; parsed: ParsedJournal }[] = [];
  for (const name of numbered.filter(({ kind }) => kind === "journal")) {
    const bytes = await startOf(name, MOST_JOURNAL_BYTES).catch((error) => {
      if (codeOf(error) !== "EISDIR") throw error;
    });
    if (bytes !== undefined) all.push({ name, parsed: parseJournal(bytes, name.salt) });
  }
  const isOnlyChance = !hasReserve || all.every(({ parsed }) => !parsed.isRecognised);
  const kept = all.filter(({ parsed }, at) => parsed.isRecognised || (isOnlyChance && at === all.length - 1));
  return { journals: kept.map(({ name }) => name), parsed: kept.at(-1)?.parsed };
}

async function findIntruder(
  journals: readonly FileName[],
  files: readonly FileName[],
  state: JournalState,
  hasReserve: boolean,
  hasContent: (name: FileName) => Promise<boolean>,
): Promise<Finding | undefined> {
  const found = (name: FileName, problem: string): Finding => ({ file: formatName(name), problem });
  const stranger = files.find(({ queue }) => queue !== undefined && queue !== state.queue);
  if (stranger !== undefined) return found(stranger, "belongs to another queue");
  // The journal and the reserve are two files that swap names, so a crash never leaves three.
  if (journals.length + Number(hasReserve) > 2) {
    return found(journals[0] as FileName, "is a second journal, so another copy of a queue was put over this one");
  }
  for (const name of state.closed ? files.filter(holdsMessages) : []) {
    const isUnlisted = name.number < (journals.at(-1) as FileName).number && !state.files.has(formatName(name));
    if (isUnlisted && (await hasContent(name))) return found(name, "was put here after the queue was closed");
  }
  return undefined;
}

function requireSupported({ format }: JournalState, path: string): void {
  if (format <= FORMAT_VERSION) return;
  const what = `${path} is in format ${format}, and this varq reads formats up to ${FORMAT_VERSION}`;
  throw new QueueError("UNSUPPORTED_FORMAT", `${what}. Upgrade varq to open it.`);
}

function requireNothingElse(names: readonly string[], path: string): void {
  const foreign = names.find((name) => !HARMLESS_NAMES.includes(name));
  if (foreign === undefined) return;
  const advice = "Give the queue a directory of its own.";
  throw new QueueError("NOT_A_QUEUE", `${path} is not a queue: it holds ${JSON.stringify(foreign)}. ${advice}`);
}

function describeDamage(
  journal: FileName | undefined,
  parsed: ParsedJournal | undefined,
  files: readonly FileName[],
): Finding | undefined {
  if (journal === undefined) return files.length > 0 ? { file: "the journal", problem: "is missing" } : undefined;
  return parsed?.damagedAt === undefined ? undefined : { file: formatName(journal), problem: "is damaged" };
}

function describeMended(file: string, { correctedAt, tornAt }: ParsedJournal): Finding[] {
  const problems = correctedAt.map((at) => `has a flipped bit from byte ${at} on, which is corrected`);
  if (tornAt !== undefined) problems.push(`ends in a torn write at byte ${tornAt}, so the last acks may be undone`);
  return problems.map((problem) => ({ file, problem }));
}

function readStart(disk: Disk, path: string, mostBytes: number): Promise<Buffer> {
  return withFile(disk.open(path, { mode: "read" }), async (file) => {
    const bytes = Buffer.allocUnsafe(Math.min(await file.size(), mostBytes));
    return bytes.subarray(0, await readFully(file, [bytes], 0));
  });
}

/** Treats as empty a file that the queue's owner has just deleted, and a directory that has a file's name. */
function ifGone(error: unknown): Buffer {
  if (!["ENOENT", "EISDIR"].includes(codeOf(error) ?? "")) throw error;
  return Buffer.alloc(0);
}

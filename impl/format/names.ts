export const LOCK_NAME = "varq.lock";
export const RESERVE_NAME = "varq.reserve";

/**
 * - `journal`: which files make up the queue, and which messages are gone
 * - `log`: persistent messages as published; `packed`: those written by compaction, repair or import
 * - `incoming`: an import's file before its commit, which renames it to `packed`; the next open deletes it
 * - `index`: where the log's messages are, page by page, so that opening need not read the log
 * - `spill` and `pages`: transient bodies and delta's index pages, which the next open deletes
 * - `spare`: an emptied log kept for a later log to overwrite; deleted when the queue is idle, or by the next open
 */
export type FileKind = "journal" | "log" | "packed" | "incoming" | "index" | "spill" | "pages" | "spare";

/**
 * `NUMBER-SALT-QUEUE.KIND`. Newer files have higher numbers. The random salt seeds the file's checksums, and is in
 * the name so that damage cannot hide it.
 */
export interface FileName {
  readonly number: number;
  readonly salt: number;
  /**
   * The id of the queue that made the file. Files of format 1 have none. Neither has a journal, so that
   * every version of varq finds it and reads the format from it.
   */
  readonly queue: number | undefined;
  readonly kind: FileKind;
}

const PATTERN =
  /^([1-9]\d{0,14})-([0-9a-f]{8})(?:-([0-9a-f]{8}))?\.(journal|log|packed|incoming|index|spill|pages|spare)$/;

export function formatName({ number, salt, queue, kind }: FileName): string {
  return `${number}-${hex(salt)}${queue === undefined ? "" : `-${hex(queue)}`}.${kind}`;
}

export function parseName(name: string): FileName | undefined {
  const [, number, salt = "", queue, kind] = PATTERN.exec(name) ?? [];
  if (kind === undefined || (kind === "journal" && queue !== undefined)) return undefined;
  return {
    number: Number(number),
    salt: Number.parseInt(salt, 16),
    queue: queue === undefined ? undefined : Number.parseInt(queue, 16),
    kind: kind as FileKind,
  };
}

/** Those of `names` that have the form of a queue's numbered files, oldest first. */
export function parseNames(names: readonly string[]): FileName[] {
  return names.flatMap((name) => parseName(name) ?? []).sort((a, b) => a.number - b.number);
}

export function holdsMessages({ kind }: FileName): boolean {
  return kind === "log" || kind === "packed";
}

export function isScratch({ kind }: FileName): boolean {
  return kind === "spill" || kind === "pages" || kind === "spare" || kind === "incoming";
}

const HEX_BYTES = Array.from({ length: 256 }, (_, byte) => byte.toString(16).padStart(2, "0"));

/** Converts a byte at a time, since `toString(16)` of a large number is slow. */
function hex(value: number): string {
  const byte = (shift: number): string => HEX_BYTES[(value >>> shift) & 0xff] as string;
  return byte(24) + byte(16) + byte(8) + byte(0);
}

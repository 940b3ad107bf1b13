import { join } from "node:path";
import { asQueueError } from "../errors.js";
import type { Disk } from "../files/disk.js";
import { realDisk } from "../files/real-disk.js";
import { formatName, LOCK_NAME, parseNames } from "../format/names.js";
import { checkCallback, toPath } from "../queue/arguments.js";
import { queueNames, type Survey, survey } from "../store/offline/index.js";
import type { Finding, LostIds } from "../types.js";
import { SET_ASIDE_NAME } from "./set-aside.js";

export interface Inspection {
  readonly directory: string;
  /** Whether `damage` is empty: the queue opens, and delivers every message. */
  readonly healthy: boolean;
  /** Whether a process had the queue open. If so, the counts are approximate. */
  readonly inUse: boolean;
  /** Intact persistent messages that are not durably acked, and the bytes of their bodies. */
  readonly messages: number;
  readonly bodyBytes: number;
  readonly diskBytes: number;
  readonly segments: readonly { file: string; bytes: number; messages: number; damaged: boolean }[];
  readonly damage: readonly Finding[];
  /** What a repair would list as lost. */
  readonly lost: readonly LostIds[];
  readonly mendedOnOpen: readonly Finding[];
  /** The folder in which earlier repairs kept damaged files, if there is one. */
  readonly setAside: string | undefined;
}

/** Describes a queue's directory and verifies every checksum of its messages, journal and indexes. Writes nothing. */
export async function inspectQueue(directory: string, disk: Disk = realDisk): Promise<Inspection> {
  const path = toPath(directory);
  checkCallback("disk.open", disk?.open);
  try {
    const before = await lookForOwner(disk, path);
    const first = await survey(disk, path, before.isLocked);
    const hasFindings = first.damage.length + first.mendedOnOpen.length > 0;
    const inUse = before.isLocked || (hasFindings && (await hasHadOwnerSince(before, disk, path)));
    if (first.damage.length === 0) return describe(path, first, inUse);
    // A running queue's appends and deletions can look like damage, so report only what two passes both find.
    // Do so even if no lock was seen: it may not be visible from here, as on another machine.
    const second = await survey(disk, path, inUse);
    const damage = common(first.damage, second.damage);
    const lost = damage.length > 0 ? common(first.lost, second.lost) : [];
    return describe(path, { ...second, damage, lost }, inUse || damage.length < first.damage.length);
  } catch (error) {
    throw asQueueError(error);
  }
}

interface Owner {
  readonly isLocked: boolean;
  /** Every open writes a journal with a higher number. */
  readonly journal: number | undefined;
}

async function lookForOwner(disk: Disk, path: string): Promise<Owner> {
  const names = await queueNames(disk, path);
  const journal = parseNames(names).findLast(({ kind }) => kind === "journal")?.number;
  if (!names.includes(LOCK_NAME)) return { isLocked: false, journal };
  const lock = await disk.lock(join(path, LOCK_NAME), { isProbe: true }).catch(() => null);
  await lock?.release();
  return { isLocked: lock === undefined, journal };
}

async function hasHadOwnerSince(before: Owner, disk: Disk, path: string): Promise<boolean> {
  const now = await lookForOwner(disk, path);
  return now.isLocked || now.journal !== before.journal;
}

function common<T>(some: readonly T[], others: readonly T[]): T[] {
  const seen = new Set(some.map((item) => JSON.stringify(item)));
  return others.filter((item) => seen.has(JSON.stringify(item)));
}

function describe(directory: string, surveyed: Survey, inUse: boolean): Inspection {
  const { contents, sizes, segments, damage, lost, mendedOnOpen } = surveyed;
  const damaged = new Set(damage.map(({ file }) => file));
  return {
    directory,
    healthy: damage.length === 0,
    inUse,
    messages: sum(segments.map(({ messages }) => messages)),
    bodyBytes: sum(segments.map(({ bodyBytes }) => bodyBytes)),
    diskBytes: sum([...sizes.values()]),
    segments: segments.map(({ file: { name }, messages }) => {
      const file = formatName(name);
      return { file, bytes: sizes.get(file) ?? 0, messages, damaged: damaged.has(file) };
    }),
    damage,
    lost,
    // While the queue is open, padding and scratch files are normal.
    mendedOnOpen: inUse ? [] : mendedOnOpen,
    setAside: contents.names.includes(SET_ASIDE_NAME) ? join(directory, SET_ASIDE_NAME) : undefined,
  };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

import { join } from "node:path";
import type { Disk } from "../disk.js";
import { asQueueError } from "../errors.js";
import { realDisk } from "../real-disk.js";
import { formatName, LOCK_NAME } from "../storage/names.js";
import { queueNames, SET_ASIDE_NAME, toPath } from "./listing.js";
import type { LostIds } from "./losses.js";
import { type Finding, type Survey, survey } from "./survey.js";

const MOST_LOOKS = 8;

export interface Inspection {
  readonly directory: string;
  /** Whether `damage` is empty: the queue opens, and delivers every message. */
  readonly healthy: boolean;
  /** If so, the figures are of a queue that was changing meanwhile. */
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
  try {
    const inUse = await isLocked(disk, path);
    return describe(path, await settledSurvey(disk, path), inUse);
  } catch (error) {
    throw asQueueError(error);
  }
}

async function isLocked(disk: Disk, path: string): Promise<boolean> {
  if (!(await queueNames(disk, path)).includes(LOCK_NAME)) return false;
  // A read-only copy cannot be locked, by us or by an owner.
  const lock = await disk.lock(join(path, LOCK_NAME)).catch(() => null);
  await lock?.release();
  return lock === undefined;
}

/** An owner's appends and deletions can look like damage, but not twice in one place. Real damage stays put. */
async function settledSurvey(disk: Disk, path: string): Promise<Survey> {
  const keyOf = ({ file, problem }: Finding): string => `${file} ${problem}`;
  let last = await survey(disk, path);
  if (last.damage.length === 0) return last;
  for (let looks = 2; ; looks++) {
    const seen = new Set(last.damage.map(keyOf));
    last = await survey(disk, path);
    const damage = last.damage.filter((finding) => seen.has(keyOf(finding)));
    const isSettled = last.journalIsWhole || damage.length === last.damage.length;
    if (isSettled || looks === MOST_LOOKS) return { ...last, damage, lost: damage.length > 0 ? last.lost : [] };
  }
}

function describe(directory: string, surveyed: Survey, inUse: boolean): Inspection {
  const { listing, segments, damage, lost, mendedOnOpen } = surveyed;
  const damaged = new Set(damage.map(({ file }) => file));
  return {
    directory,
    healthy: damage.length === 0,
    inUse,
    messages: sum(segments.map(({ messages }) => messages)),
    bodyBytes: sum(segments.map(({ bodyBytes }) => bodyBytes)),
    diskBytes: sum([...listing.sizes.values()]),
    segments: segments.map(({ file: { name }, messages }) => {
      const file = formatName(name);
      return { file, bytes: listing.sizes.get(file) ?? 0, messages, damaged: damaged.has(file) };
    }),
    damage,
    lost,
    // To its owner, padding and scratch files are in use.
    mendedOnOpen: inUse ? [] : mendedOnOpen,
    setAside: listing.hasSetAside ? join(directory, SET_ASIDE_NAME) : undefined,
  };
}

function sum(values: readonly number[]): number {
  return values.reduce((total, value) => total + value, 0);
}

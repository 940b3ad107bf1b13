// The ways in which a power loss may leave a replica. Unsynced sectors, lengths and names each survive or not, in any
// combination. That is too many to try, so the likeliest to show a flaw come first, and random ones last.
import type { Draw } from "../draw.js";
import type { LengthChange, SectorChange } from "../file.js";
import type { NameChange } from "../names.js";
import { drawSurvival, type Filler, type Survival, survivors } from "../survival.js";
import type { Origin, Replica } from "./replica.js";

type Change =
  | { readonly part: "sectors"; readonly inode: number; readonly of: SectorChange }
  | { readonly part: "lengths"; readonly inode: number; readonly of: LengthChange }
  | { readonly part: "names"; readonly inode: number; readonly of: NameChange };

/** One way to lose power. */
export interface Loss {
  /** Says what is lost. The same kind of loss has the same name at every crash point. */
  readonly name: string;
  readonly spares: (change: Change) => boolean;
  readonly filler: Filler;
}

/** What became of one unsynced system call. */
export interface Fate extends Origin {
  readonly time: number;
  readonly inode: number | undefined;
  readonly outcome: "kept" | "lost" | "torn" | "zeros" | "garbage";
  /** The call was kept while an earlier one was lost, and losing both would have broken no promise. */
  readonly overtakes?: boolean;
}

export const EVERYTHING_LOST: Loss = { name: "everything", spares: () => false, filler: "zeros" };

const RECENT_CALLS = 6;
const RANDOM_LOSSES = 4;
/** No list of losses is longer. */
export const MOST_LOSSES: number = 10 + 4 * RECENT_CALLS + RANDOM_LOSSES;

/** Oldest first. */
function unsynced({ volume }: Replica): Change[] {
  const changes = [...volume.files].flatMap(([inode, { sectorChanges, lengthChanges }]): Change[] => [
    ...sectorChanges.map((of) => ({ part: "sectors", inode, of }) as const),
    ...lengthChanges.map((of) => ({ part: "lengths", inode, of }) as const),
  ]);
  const names = volume.names.changes.map((of) => ({ part: "names", inode: of.inode, of }) as const);
  return [...changes, ...names].sort((a, b) => a.of.time - b.of.time);
}

export function lossesOf(replica: Replica, draw: Draw): Loss[] {
  const changes = unsynced(replica);
  const loss = (name: string, spares: Loss["spares"], filler: Filler = "zeros"): Loss => ({ name, spares, filler });
  if (changes.length === 0) return [EVERYTHING_LOST];
  const recent = <Value>(values: Value[]): Value[] => [...new Set(values)].slice(-RECENT_CALLS).reverse();
  const times = recent(changes.map(({ of }) => of.time));
  const sectors = changes.filter(({ part }) => part === "sectors");
  const lastName = changes.findLast(({ part }) => part === "names");
  const lastLength = changes.findLast(({ part }) => part === "lengths");
  return [
    EVERYTHING_LOST,
    loss("the writes", (change) => change.part === "names" || isTruncation(change)),
    loss("nothing", () => true),
    loss("all names but the last", ({ part, of }) => part !== "names" || of === lastName?.of),
    loss("the end of the last append", ({ of }) => of !== lastLength?.of),
    loss("the data, to zeros", ({ part }) => part !== "sectors"),
    loss("the last sector", ({ of }) => of !== sectors.at(-1)?.of),
    loss("the names", ({ part }) => part !== "names"),
    loss("the data, to garbage", ({ part }) => part !== "sectors", "garbage"),
    ...recent(sectors.map(({ inode }) => inode)).map((lost) =>
      loss("one file's writes", ({ part, inode }) => part === "names" || inode !== lost),
    ),
    loss("the first sector", ({ of }) => of !== sectors[0]?.of),
    ...times.flatMap((time) => [
      loss("one call", ({ of }) => of.time !== time),
      loss("all but one call", ({ of }) => of.time === time),
    ]),
    ...times.map((time) => loss("the last calls", ({ of }) => of.time < time)),
    ...Array.from({ length: RANDOM_LOSSES }, () => drawLoss(replica, draw, {}, changes)),
  ];
}

export function drawLoss(replica: Replica, draw: Draw, fixed: Survival, changes: Change[] = unsynced(replica)): Loss {
  const survival = drawSurvival(draw, fixed);
  const spared = (["sectors", "lengths", "names"] as const).flatMap((part) =>
    survivors(
      changes.filter((change) => change.part === part),
      survival[part],
      draw,
    ),
  );
  const chosen = new Set(spared.map(({ of }) => of));
  return { name: "a random part", spares: ({ of }) => chosen.has(of), filler: survival.filler };
}

const isTruncation = (change: Change): boolean => change.part === "lengths" && change.of.isTruncation === true;

/**
 * The closest loss that ext4 allows. Names and truncations survive in order, a rename over a file first flushes the
 * renamed file's data, and lost data reads as zeros.
 */
function onExt4({ name, spares }: Loss, changes: readonly Change[]): Loss {
  const journal = changes.filter((change) => change.part === "names" || isTruncation(change));
  const lostFrom = journal.find((change) => !spares(change))?.of.time ?? Infinity;
  const journalled = new Set(journal.map(({ of }) => of.time));
  const [flushedUpTo, frozenFrom] = [new Map<number, number>(), new Map<number, number>()];
  for (const change of journal) {
    const { inode, of } = change;
    if (of.time < lostFrom && change.part === "names" && change.of.replaced !== undefined) {
      flushedUpTo.set(inode, of.time);
    }
    if (of.time >= lostFrom && change.part === "lengths" && !frozenFrom.has(inode)) frozenFrom.set(inode, of.time);
  }
  return {
    name,
    filler: "zeros",
    spares(change) {
      const { time } = change.of;
      // What a truncation leaves of its last sector is data, which the journal does not hold.
      const isData = change.part === "sectors" && change.of.run !== undefined;
      if (journalled.has(time) && !isData) return time < lostFrom;
      if (time >= (frozenFrom.get(change.inode) ?? Infinity)) return false;
      return time < (flushedUpTo.get(change.inode) ?? 0) || spares(change);
    },
  };
}

/** Gives what the loss leaves, and what became of each call that was not yet safe. */
export function losePower(before: Replica, wanted: Loss, draw: Draw): { replica: Replica; fates: Fate[] } {
  const changes = unsynced(before);
  const { spares, filler } = before.fileSystem === "ext4" ? onExt4(wanted, changes) : wanted;
  const survived = new Set<object>(changes.filter(spares).map(({ of }) => of));
  const replica = before.clone();
  replica.volume.keepData(survived, filler, draw);
  const lostNames = new Set<object>(replica.volume.keepNames(survived));
  const isKept = ({ part, of }: Change): boolean => (part === "names" ? !lostNames.has(of) : survived.has(of));

  const byCall = new Map<number, Change[]>();
  for (const change of changes) byCall.get(change.of.time)?.push(change) ?? byCall.set(change.of.time, [change]);
  const fates = [...before.origins].flatMap(([time, origin]): Fate[] => {
    if (origin.missedBy === "a failed sync") return [{ ...origin, time, inode: undefined, outcome: "lost" }];
    const own = byCall.get(time) ?? [];
    // A write to `O_DSYNC` leaves its lengths listed, though they are safe.
    if (own.length === 0 || (origin.kind === "write" && !own.some(({ part }) => part === "sectors"))) return [];
    const kept = own.filter(isKept);
    const hasData = kept.some(({ part }) => part === "sectors");
    const hasLength = kept.some(({ part }) => part === "lengths") || !own.some(({ part }) => part === "lengths");
    const hole = filler === "zeros" ? "zeros" : "garbage";
    const partly = origin.kind === "write" && !hasData ? hole : "torn";
    const outcome = kept.length === own.length ? "kept" : kept.length === 0 || !hasLength ? "lost" : partly;
    return [{ ...origin, time, inode: own[0]?.inode, outcome }];
  });
  replica.origins.clear();
  return { replica, fates };
}

// What a correct queue may hold. A call cut short by a kill may or may not have happened, and equal bodies cannot be
// told apart, so the suite keeps every world that explains the answers so far. A queue is wrong only when none is left.
import type { Terms } from "../contract.js";
import type { Fetched } from "../host/protocol.js";

export interface Message {
  /** Counts the trace's publishes, from 1. */
  readonly serial: number;
  readonly body: Buffer;
  readonly persistent: boolean;
}

export interface Entry {
  readonly message: Message;
  /** The queue may have lost it, within its rights. */
  readonly optional: boolean;
  /** It may come at any place in the order. */
  readonly floating: boolean;
  readonly redelivered: boolean | "either";
  /** The last thing that could have lost it. */
  readonly since: "publish" | "requeue" | "reopen";
}

export interface World {
  /** Oldest first. */
  readonly ready: readonly Entry[];
  readonly unacked: ReadonlyMap<number, Entry>;
  /** Acked, but free to come back after a kill. */
  readonly revocable: readonly Entry[];
}

export const EMPTY_WORLD: World = { ready: [], unacked: new Map(), revocable: [] };

const inOrder = (entries: Entry[]): Entry[] => entries.sort((a, b) => a.message.serial - b.message.serial);

export function publish(world: World, message: Message, confirmed: boolean, { waives }: Terms): World {
  const floating = waives.includes("order");
  const entry: Entry = { message, optional: !confirmed, floating, redelivered: false, since: "publish" };
  return { ...world, ready: [...world.ready, entry] };
}

/** The entries that a fetch may give: those that float, and the rest up to the first that must be there. */
export function candidates({ ready }: World): Entry[] {
  const last = ready.findIndex((entry) => !entry.optional && !entry.floating);
  return ready.filter((entry, index) => entry.floating || last < 0 || index <= last);
}

function flagFits(entry: Entry, { redelivered }: Fetched, { offers }: Terms): boolean {
  if (!offers.includes("redelivered")) return true;
  return entry.redelivered === "either" ? redelivered !== undefined : entry.redelivered === redelivered;
}

/** Each world that this answer to a fetch can lead to. */
export function fetch(world: World, handle: number, fetched: Fetched | undefined, terms: Terms): World[] {
  if (fetched === undefined) return world.ready.every((entry) => entry.optional) ? [{ ...world, ready: [] }] : [];
  const fitting = candidates(world).filter(
    (entry) => entry.message.body.equals(fetched.body) && flagFits(entry, fetched, terms),
  );
  // Of entries that differ only in age, the oldest leaves open all that the others do.
  return distinct(fitting, traitsOf).map((taken) => {
    const passed = (entry: Entry): boolean =>
      !taken.floating && !entry.floating && entry.message.serial < taken.message.serial;
    return {
      ...world,
      ready: world.ready.filter((entry) => entry !== taken && !passed(entry)),
      unacked: new Map(world.unacked).set(handle, { ...taken, optional: false, redelivered: true }),
    };
  });
}

/** A fetch whose answer never came may have taken a message. The kill that follows returns it. */
export function cutFetch(world: World, terms: Terms): World {
  const reached = new Set(candidates(world));
  return { ...world, ready: world.ready.map((entry) => (reached.has(entry) ? returned(entry, terms) : entry)) };
}

export function ack(world: World, handle: number, confirmed: boolean, { waives }: Terms): World {
  const [entry, rest] = release(world, handle);
  return confirmed && !waives.includes("durableAcks") ? rest : { ...rest, revocable: [...rest.revocable, entry] };
}

export function requeue(world: World, handle: number, terms: Terms): World {
  const [entry, rest] = release(world, handle);
  return { ...rest, ready: inOrder([...rest.ready, { ...returned(entry, terms), since: "requeue" }]) };
}

export function reopen(world: World, after: "close" | "kill", terms: Terms): World {
  const revoked = after === "kill" ? world.revocable.map((entry) => ({ ...entry, optional: true })) : [];
  const back = [...world.unacked.values(), ...revoked].map((entry) => returned(entry, terms));
  const ready = inOrder([...world.ready, ...back]).map(
    (entry): Entry => ({
      ...entry,
      // A transient message need not survive, but it is no fault if it does.
      optional: entry.optional || !entry.message.persistent || terms.waives.includes("durability"),
      redelivered: after === "kill" && entry.redelivered === false ? "either" : entry.redelivered,
      since: "reopen",
    }),
  );
  return { ...EMPTY_WORLD, ready };
}

export function distinctWorlds(worlds: World[]): World[] {
  if (worlds.length === 1) return worlds;
  const spell = (entries: Iterable<Entry>): string =>
    Array.from(entries, (entry) => `${entry.message.serial} ${traitsOf(entry)}`).join();
  return distinct(worlds, (world) => [world.ready, world.unacked.values(), world.revocable].map(spell).join("|"));
}

function returned(entry: Entry, { waives }: Terms): Entry {
  return { ...entry, floating: entry.floating || waives.includes("requeueOrder") };
}

function release(world: World, handle: number): [Entry, World] {
  const unacked = new Map(world.unacked);
  unacked.delete(handle);
  return [world.unacked.get(handle) as Entry, { ...world, unacked }];
}

function traitsOf({ optional, floating, redelivered, message }: Entry): string {
  return `${optional} ${floating} ${redelivered} ${message.persistent}`;
}

/** The first item of each key. */
function distinct<Item>(items: Item[], keyOf: (item: Item) => string): Item[] {
  const seen = new Set<string>();
  return items.filter((item) => seen.size < seen.add(keyOf(item)).size);
}

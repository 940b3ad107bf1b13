// The messages of a step: in the model's lanes, or as the spec lists them.
import type { QueueStats } from "../../../impl/types.js";
import { LANES, type Message, type Queue, spec, stateCounts, stateOf } from "../../../model/index.js";
import { MOST_FOLLOWED } from "../../drivers/engine/lockstep.js";
import type { Sight } from "../../drivers/sight.js";
import { number, quoted } from "./browser/format.js";
import { PLACES } from "./moves.js";
import type { Ends, LanesView, MessageView, ModelView, Name, OwedMessage, OwedView, Place } from "./recording.js";

/** What fits across a window, so that a frame's size does not grow with the queue. */
const DRAWN_COLUMNS = 22;
const LISTED_ENDS = 8;

export type NameOf = (queue: spec.Queue, entry: spec.Entry) => Name;

export function modelView(queue: Queue, sizeOf: (id: number) => number, moved: ReadonlySet<number>): ModelView {
  const lanes = lanesView(queue, (message: Message, place) => ({
    id: message.id,
    state: stateOf(message, place),
    persistent: message.persistent,
    size: sizeOf(message.id),
    moved: moved.has(message.id),
  }));
  return { pageEntries: queue.pageEntries, lanes, states: stateCounts(queue) };
}

/** Undefined if the engine's counts leave open which messages it holds. */
export function inferredLanes(state: spec.Queue, stats: QueueStats, nameOf: NameOf): LanesView | undefined {
  if (spec.countsOf(state).mostReady + stats.unacked > MOST_FOLLOWED) return undefined;
  // A message that fell due or was revived is in `returned`, however young it is.
  if (state.isTimed && stats.lanes.returned > 0 && stats.lanes.returned < stats.ready) return undefined;
  const ready = spec.readyByCount(state, stats.ready);
  const unacked = spec.unackedEntries(state);
  if (!ready || unacked.length !== stats.unacked) return undefined;
  const dealt = Object.fromEntries(LANES.map((lane) => [lane, ready.splice(0, stats.lanes[lane])]));
  return lanesView({ ...dealt, unacked } as Record<Place, spec.Entry[]>, (entry) => ({
    id: nameOf(state, entry),
    persistent: entry.message.persistent,
    size: entry.message.body.length,
    moved: false,
  }));
}

function lanesView<Item>(
  lanes: Readonly<Record<Place, readonly Item[]>>,
  view: (item: Item, place: Place) => MessageView,
): LanesView {
  const columns = columnsPerLane(PLACES.map((place) => lanes[place].length));
  const laneView = (place: Place): Ends<MessageView> => {
    const items = lanes[place];
    const drawn = (some: readonly Item[]): MessageView[] => some.map((item) => view(item, place));
    if (items.length <= columns) return { count: items.length, oldest: drawn(items), newest: [] };
    // One column goes to the mark that stands for the middle.
    const oldest = Math.floor(columns / 2);
    const newest = columns - 1 - oldest;
    return { count: items.length, oldest: drawn(items.slice(0, oldest)), newest: drawn(items.slice(-newest)) };
  };
  return Object.fromEntries(PLACES.map((place) => [place, laneView(place)])) as LanesView;
}

/** Short lanes are drawn whole, and the long ones share what is left. */
function columnsPerLane(sizes: readonly number[]): number {
  let columns = DRAWN_COLUMNS;
  while (sizes.reduce((sum, size) => sum + Math.min(size, columns), 0) > DRAWN_COLUMNS) columns--;
  return columns;
}

/** With `isInLanes`, the ready and unacked messages are drawn already. */
export function owedView({ states, isRuledOut }: Sight, nameOf: NameOf, isInLanes: boolean): OwedView {
  const state = states[0] as spec.Queue;
  const view = (entry: spec.Entry): OwedMessage => ({
    id: nameOf(state, entry),
    persistent: entry.message.persistent,
    isInDoubt: spec.isInDoubt(entry),
    detail: detailOf(state, entry),
  });
  const inLanes = [
    { name: "ready", ...endsOf(state.line, view) },
    { name: "ready, in any order", ...endsOf(state.floating, view) },
    { name: "unacked", ...endsOf(state.unacked, view) },
  ];
  const parked = [
    { name: "delayed", ...endsOf(state.delayed, view) },
    { name: "dead", ...endsOf(state.dead, view) },
  ];
  const groups = [...(isInLanes ? [] : inLanes), ...parked].filter(({ name, count }) => count > 0 || name === "ready");
  return { groups, states: states.length, isBefore: isRuledOut };
}

function detailOf(state: spec.Queue, entry: spec.Entry): string | undefined {
  const { due, mayBeDue, reason } = entry.standing;
  if (reason !== undefined) return reason === "" ? undefined : quoted(reason);
  if (due && !mayBeDue && state.clock) return `due in ${number(due.from - state.clock.to)} ms`;
  return spec.isExpired(state, entry) ? "expired" : undefined;
}

function endsOf<Value>(tree: spec.tree.Tree<Value>, view: (value: Value) => OwedMessage): Ends<OwedMessage> {
  const { above, below, sizeOf } = spec.tree;
  const count = sizeOf(tree);
  const [oldest, newest]: [OwedMessage[], OwedMessage[]] = [[], []];
  const first = count > 2 * LISTED_ENDS ? LISTED_ENDS : count;
  for (let at = above(tree, -Infinity); at && oldest.length < first; at = above(tree, at.key)) {
    oldest.push(view(at.value));
  }
  for (let at = below(tree, Infinity); at && first < count && newest.length < first; at = below(tree, at.key)) {
    newest.unshift(view(at.value));
  }
  return { count, oldest, newest };
}

import { type Message, type Queue, stateCounts, stateOf } from "../../../model/index.js";
import { PLACES } from "./moves.js";
import type { LaneView, MessageView, ModelView, Place } from "./recording.js";

/** What fits across a window, so that a frame's size does not grow with the queue. */
const DRAWN_COLUMNS = 22;

export function modelView(queue: Queue, sizeOf: (id: number) => number, moved: ReadonlySet<number>): ModelView {
  const columns = columnsPerLane(PLACES.map((place) => queue[place].length));
  const laneView = (place: Place): LaneView => {
    const messages = queue[place];
    const view = (message: Message): MessageView => ({
      id: message.id,
      state: stateOf(message, place),
      persistent: message.persistent,
      size: sizeOf(message.id),
      moved: moved.has(message.id),
    });
    if (messages.length <= columns) return { count: messages.length, oldest: messages.map(view), newest: [] };
    // One column goes to the mark that stands for the middle.
    const oldest = Math.floor(columns / 2);
    const newest = columns - 1 - oldest;
    return {
      count: messages.length,
      oldest: messages.slice(0, oldest).map(view),
      newest: messages.slice(-newest).map(view),
    };
  };
  const lanes = Object.fromEntries(PLACES.map((place) => [place, laneView(place)])) as Record<Place, LaneView>;
  return { pageEntries: queue.pageEntries, lanes, states: stateCounts(queue) };
}

/** Short lanes are drawn whole, and the long ones share what is left. */
function columnsPerLane(sizes: readonly number[]): number {
  let columns = DRAWN_COLUMNS;
  while (sizes.reduce((sum, size) => sum + Math.min(size, columns), 0) > DRAWN_COLUMNS) columns--;
  return columns;
}

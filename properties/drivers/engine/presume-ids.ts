// A publish that a crash cuts off never tells its ids. They are worked out from the messages seen afterwards.
import { couldBe, type History, isPending, type Received, type Sent } from "./history.js";

/** Ids for messages that nobody saw: above the id before them, and below the next whole number. */
const HAIR = 2 ** -18;
const MOST_GUESSES = 16;

interface Slot {
  readonly sent: Sent;
  readonly id: number | undefined;
}

/** The history with ids filled in, in each way that fits. Only bodies that are alike leave more than one. */
export function presumeIds(history: History, highestId: number, survivors: readonly Received[]): History[] {
  const publishes = history.calls.filter((call) => call.kind === "publish").filter((c) => !c.error && !c.refusal);
  if (!publishes.some(isPending)) return [history];
  const slots = publishes.flatMap(({ messages, value }) => messages.map((sent, at) => ({ sent, id: value?.[at] })));
  const told = new Set(slots.map(({ id }) => id));
  const fetched = history.calls.flatMap((call) => (call.kind === "fetch" && call.value) || []);
  const seen = new Map([...survivors, ...fetched, ...history.handedOver].map((received) => [received.id, received]));
  const strangers = [...seen.values()].filter(({ id }) => id > highestId && !told.has(id)).sort((a, b) => a.id - b.id);

  const starts = slots.flatMap((slot, at) => (strangers[0] && fits(strangers[0], slot) ? [at] : []));
  // Ids usually rise by one, so the likeliest start is the one that the first stranger's id points to.
  const anchor = slots.findIndex(({ id }) => id !== undefined);
  const likeliest = (strangers[0]?.id ?? 0) - (anchor >= 0 ? (slots[anchor]?.id ?? 0) - anchor : highestId + 1);
  const guesses = starts.includes(likeliest) ? [likeliest, ...starts.filter((at) => at !== likeliest)] : starts;
  return (guesses.length > 0 ? guesses.slice(0, MOST_GUESSES) : [0]).map((start) => {
    const ids = assign(slots, strangers, start, highestId);
    const calls = history.calls.map((call) =>
      call.kind === "publish" && publishes.includes(call)
        ? { ...call, presumedIds: ids.splice(0, call.messages.length) }
        : call,
    );
    return { ...history, calls };
  });
}

function fits(received: Received, slot: Slot | undefined): boolean {
  return slot !== undefined && slot.id === undefined && couldBe(received, slot.sent);
}

function assign(slots: readonly Slot[], strangers: readonly Received[], start: number, highestId: number): number[] {
  const ids = slots.map(({ id }) => id);
  let last = { at: start - 1, id: (strangers[0]?.id ?? 0) - 1 };
  for (const stranger of strangers) {
    const pointed = last.at + stranger.id - last.id;
    const isLater = (slot: Slot, at: number): boolean => at > last.at && fits(stranger, slot);
    const at = fits(stranger, slots[pointed]) ? pointed : slots.findIndex(isLater);
    if (at === -1) continue;
    ids[at] = stranger.id;
    last = { at, id: stranger.id };
  }
  let previous = highestId;
  return ids.map((id) => {
    previous = id ?? previous + HAIR;
    return previous;
  });
}

// A position as a few 16-bit words, the same for all positions that differ only by a renaming of ids.
//
// The rules ask two things of an id: its order among the others, and which of them share its index page. So:
//
//   word 0       the next id's offset in its page (4 bits) | the newest message is in that page (1)
//                | a purge is in flight (1) | crashes left, or all ones for any number (10)
//   word 1 + n   the nth oldest message: flags (8) | its position in its place (4) | its place, from 1 (4)
//
// `attempts` is left out, as no rule depends on it. That makes the states finite, however long a run is.
import type { Message, Messages, Queue } from "../../../model/index.js";
import type { Bounds, Position } from "./actions.js";

export const ENCODING_LIMITS = { messages: 8, pageEntries: 16, crashes: 1000 } as const;

const PERSISTENT = 1;
const EMPTY = 2;
const IN_RAM = 4;
const INDEXED = 8;
const REDELIVERED = 16;
const MAYBE_REDELIVERED = 32;
const UNCONFIRMED = 64;
const OPENS_PAGE = 128;

const PAGE_IN_USE = 16;
const PURGING = 32;
const ANY_CRASHES = 1023;

const NONE: Messages = [];

function placesOf(queue: Queue): Messages[] {
  const { returned, q4, q3, delta, q2, q1, unacked, undurableAcks, undurablePurges } = queue;
  return [returned, q4, q3, delta, q2, q1, unacked, undurableAcks, undurablePurges[0] ?? NONE];
}

function flagsOf({ persistent, empty, inRam, indexed, redelivered }: Message): number {
  const body = (persistent ? PERSISTENT : 0) | (empty ? EMPTY : 0) | (inRam ? IN_RAM : 0) | (indexed ? INDEXED : 0);
  return body | (redelivered === true ? REDELIVERED : redelivered === false ? 0 : MAYBE_REDELIVERED);
}

export class Encoding {
  /** The words of the position that was last encoded. */
  readonly words: Uint16Array;
  private readonly ids: Float64Array;

  constructor(private readonly bounds: Pick<Bounds, "messages" | "pageEntries">) {
    this.words = new Uint16Array(bounds.messages + 1);
    this.ids = new Float64Array(bounds.messages + 1);
  }

  encode({ queue, nextId, crashesLeft }: Position): Uint16Array {
    const { words, ids } = this;
    const places = placesOf(queue);
    let count = 0;
    for (let place = 0; place < places.length; place++) {
      const messages = places[place] as Messages;
      for (let position = 0; position < messages.length; position++) {
        const message = messages[position] as Message;
        // An insertion sort by id: the messages are few, and nearly in order.
        let at = ++count;
        if (at === words.length) throw new RangeError(`more than ${this.bounds.messages} messages`);
        for (; at > 1 && (ids[at - 1] as number) > message.id; at--) {
          ids[at] = ids[at - 1] as number;
          words[at] = words[at - 1] as number;
        }
        ids[at] = message.id;
        const unconfirmed = queue.unconfirmed.includes(message.id) ? UNCONFIRMED : 0;
        words[at] = flagsOf(message) | unconfirmed | (position << 8) | ((place + 1) << 12);
      }
    }
    let lastPage = -1;
    for (let at = 1; at <= count; at++) {
      const page = Math.floor((ids[at] as number) / queue.pageEntries);
      if (page !== lastPage) words[at] = (words[at] as number) | OPENS_PAGE;
      lastPage = page;
    }
    for (let at = count + 1; at < words.length; at++) words[at] = 0;
    words[0] =
      (nextId % queue.pageEntries) |
      (Math.floor(nextId / queue.pageEntries) === lastPage ? PAGE_IN_USE : 0) |
      (queue.undurablePurges.length > 0 ? PURGING : 0) |
      (Math.min(crashesLeft, ANY_CRASHES) << 6);
    return words;
  }

  /** The position with the lowest ids among those that have these words. */
  decode(words: Uint16Array): Position {
    const { pageEntries } = this.bounds;
    const places: Message[][] = [[], [], [], [], [], [], [], [], []];
    const unconfirmed: number[] = [];
    let page = -1;
    let id = 0;
    for (let at = 1; at < words.length && words[at] !== 0; at++) {
      const word = words[at] as number;
      id = word & OPENS_PAGE ? ++page * pageEntries : id + 1;
      if (word & UNCONFIRMED) unconfirmed.push(id);
      (places[(word >> 12) - 1] as Message[])[(word >> 8) & 15] = {
        id,
        persistent: (word & PERSISTENT) !== 0,
        empty: (word & EMPTY) !== 0,
        inRam: (word & IN_RAM) !== 0,
        indexed: (word & INDEXED) !== 0,
        redelivered: word & MAYBE_REDELIVERED ? "maybe" : (word & REDELIVERED) !== 0,
        attempts: word & REDELIVERED ? 1 : 0,
      };
    }
    const head = words[0] as number;
    const [returned = [], q4 = [], q3 = [], delta = [], q2 = [], q1 = [], unacked = [], acked = [], purged = []] =
      places;
    const undurablePurges = head & PURGING ? [purged] : [];
    return {
      queue: {
        pageEntries,
        returned,
        q4,
        q3,
        delta,
        q2,
        q1,
        unacked,
        parked: [],
        unconfirmed,
        undurableAcks: acked,
        undurablePurges,
      },
      nextId: (head & PAGE_IN_USE ? page : page + 1) * pageEntries + (head & 15),
      crashesLeft: head >> 6 === ANY_CRASHES ? Infinity : head >> 6,
    };
  }
}

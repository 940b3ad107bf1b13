// Describes an answer that no correct queue gives. Nothing here decides whether an answer is right.
import type { Exchange, Received, Rules } from "./calls.js";
import { bodyFits, fits, flagFits, idFits, isLate, labelFits, standingsOf } from "./match.js";
import { type Entry, idOf, isInDoubt, parkedEntries, type Queue, readyEntries } from "./queue.js";
import { describeSpan, describeStanding } from "./standing.js";
import { deadlineOf, mayBeSkipped } from "./time.js";
import { values } from "./tree.js";

export interface Breach {
  readonly rule:
    | "delivery"
    | "requeue"
    | "durability"
    | "order"
    | "exclusive"
    | "acks"
    | "integrity"
    | "redelivered"
    | "attempts"
    | "standing"
    | "early"
    | "expired"
    | "dead"
    | "browse"
    | "batch"
    | "ids"
    | "counts";
  readonly expected: string;
  readonly actual: string;
  /**
   * The message that was skipped. If it never arrives, it was lost rather than late, and `loss` is reported instead.
   */
  readonly overtaken?: { readonly body: Buffer; readonly loss: Breach };
}

/** A breach that is built only if it is reported, since building one scans the whole queue. */
export type Objection = () => Breach;

export const breach = (rule: Breach["rule"], expected: string, actual: string): Breach => ({ rule, expected, actual });

const LOSSES = { publish: "delivery", requeue: "requeue", stop: "durability" } as const;

/** Names a message by its id, or by its serial in a queue with no ids. */
export function nameOf(queue: Queue, entry: Entry): string {
  const { serial, body, persistent } = entry.message;
  const id = idOf(queue, entry);
  const name = id === undefined && queue.ids ? "message with no id yet" : `message ${id ?? serial}`;
  return `${persistent ? "" : "transient "}${name} (${body.length === 0 ? "empty" : `${body.length} B`})`;
}

/** The length and a few bytes, from the first one that differs from `other`. */
export function describeBody(body: Buffer, other: Buffer): string {
  const differs = body.findIndex((byte, at) => byte !== other[at]);
  const from = Math.max(differs, 0);
  return `${body.length} bytes, with ${body.toString("hex", from, from + 12) || "nothing"} at byte ${from}`;
}

export function whyNotEmpty(queue: Queue, owed: Entry): Breach {
  return breach(LOSSES[owed.since], nameOf(queue, owed), "the queue is empty");
}

export function whyNot(queue: Queue, received: Received, exchange: Exchange, rules: Rules): Breach {
  const ready = readyEntries(queue);
  const due = ready.find((entry) => !mayBeSkipped(queue, { ...entry, tailEnd: -1 }));
  const expected = due ? nameOf(queue, due) : "no message";
  const isIt = (entry: Entry): boolean => idFits(queue, entry, received) && bodyFits(entry, received);
  const given = ready.find(isIt);
  if (given && due && due !== given && !given.floating && due.message.serial < given.message.serial) {
    return overtaking(queue, due, given, exchange);
  }
  if (given && !flagFits(given, received, rules)) {
    const flag = given.redelivered === "either" ? "true or false" : given.redelivered;
    const wanted = `${nameOf(queue, given)} with redelivered: ${flag}`;
    return breach("redelivered", wanted, `redelivered: ${received.redelivered}`);
  }
  if (given && !fits(queue, given, received, rules)) return whyUnfit(queue, given, received);
  if (given) return breach("order", expected, `${nameOf(queue, given)}, ahead of an older message`);
  const parked = parkedEntries(queue).find(isIt);
  if (parked) {
    const actual = `${nameOf(queue, parked)}, with ${describeStanding(parked.standing)}${atClock(queue)}`;
    return breach(parked.standing.due ? "early" : "dead", expected, actual);
  }

  const { id, serial, body = Buffer.alloc(0) } = received;
  const altered = id === undefined ? undefined : ready.find((entry) => idOf(queue, entry) === id);
  // An empty body is far more often a torn message than a repeat of an empty one.
  if (!altered && (id !== undefined || body.length > 0 || !due)) {
    const held = values(queue.unacked).find(isIt);
    if (held) return breach("exclusive", expected, `${nameOf(queue, held)}, which was delivered already`);
    const renamed = ready.find((entry) => !isInDoubt(entry) && body.length > 0 && bodyFits(entry, received));
    if (renamed === due && due) return breach("ids", expected, `its body, with id ${id}`);
    if ((id ?? serial) !== undefined)
      return breach("acks", expected, `message ${id ?? serial}, which had left the queue`);
  }
  const meant = altered ?? due;
  if (!meant) return breach("integrity", expected, `${body.length} bytes that were never published`);
  const sent = meant.message.body;
  const actual = body.equals(sent) ? `persistent: ${received.persistent}` : describeBody(body, sent);
  return breach("integrity", `${nameOf(queue, meant)}: ${describeBody(sent, body)}`, actual);
}

const atClock = ({ clock }: Queue): string => (clock ? `, with the clock at ${describeSpan(clock)}` : "");

/** For a delivery whose id, body and `redelivered` flag match `entry`, but whose other fields do not. */
export function whyUnfit(queue: Queue, entry: Entry, received: Received): Breach {
  const { headers, publishedAt, expiresAt, attempts, state = "ready", dueAt, reason } = received;
  const name = nameOf(queue, entry);
  const deadline = describeSpan(deadlineOf(entry) ?? { from: Infinity, to: Infinity });
  if (isLate(queue, entry, received))
    return breach("expired", `not ${name}, which expired at ${deadline}`, `it${atClock(queue)}`);
  if (!labelFits(entry, received)) {
    const label = (text = "", from: unknown, to: unknown): string =>
      `headers ${text.slice(0, 200) || "none"}, published at ${from}${expiresAt ? `, expiring at ${to}` : ""}`;
    const expected = `${name} with ${label(entry.message.headers, describeSpan(entry.published), deadline)}`;
    return breach("integrity", expected, label(headers, publishedAt, expiresAt));
  }
  const standings = standingsOf(entry);
  const earlier = (attempts ?? Number.NaN) - 1;
  const due = dueAt === undefined ? undefined : { from: dueAt, to: dueAt };
  const isPlain = state === "ready" && standings.some((one) => one.reason === undefined && (!one.due || one.mayBeDue));
  const expected = `${name} with ${[...new Set(standings.map(describeStanding))].slice(0, 4).join("; or ")}`;
  const actual = `${state}, with ${describeStanding({ fewest: earlier, most: earlier, due, reason })}`;
  return breach(isPlain ? "attempts" : "standing", expected, actual);
}

function overtaking(queue: Queue, due: Entry, given: Entry, { call, answer }: Exchange): Breach {
  const [wanted, got] = [nameOf(queue, due), nameOf(queue, given)];
  const loss = breach(LOSSES[due.since], wanted, `${got}; the expected one never came`);
  const isDue = (other: Received): boolean => idFits(queue, due, other) && bodyFits(due, other);
  if (call.op === "list" && !answer.received?.some(isDue)) return loss;
  const place = due.redelivered === true ? ", back at its old place" : "";
  return { ...breach("order", wanted + place, `${got}, ahead of it`), overtaken: { body: due.message.body, loss } };
}

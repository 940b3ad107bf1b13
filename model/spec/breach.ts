// Words for an answer that no correct queue gives. Nothing here decides whether an answer is right.
import type { Exchange, Received, Rules } from "./calls.js";
import { attemptsFit, bodyFits, flagFits, idFits } from "./match.js";
import { type Entry, idOf, isInDoubt, type Queue, readyEntries } from "./queue.js";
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
    | "batch"
    | "ids"
    | "counts";
  readonly expected: string;
  readonly actual: string;
  /** The message that was passed over. If it never comes, it was lost and not late, and `loss` says so. */
  readonly overtaken?: { readonly body: Buffer; readonly loss: Breach };
}

/** Put into words only if it is reported, since that takes a look at the whole queue. */
export type Objection = () => Breach;

export const breach = (rule: Breach["rule"], expected: string, actual: string): Breach => ({ rule, expected, actual });

const LOSSES = { publish: "delivery", requeue: "requeue", stop: "durability" } as const;

/** By its id, or by its serial in a queue with no ids. */
function nameOf(queue: Queue, entry: Entry): string {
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
  const due = ready.find((entry) => !entry.optional);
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
  if (given && !attemptsFit(given, received)) {
    return breach("attempts", `${nameOf(queue, given)} with attempts: ${given.attempts + 1}`, `${received.attempts}`);
  }
  if (given) return breach("order", expected, `${nameOf(queue, given)}, ahead of an older message`);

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

function overtaking(queue: Queue, due: Entry, given: Entry, { call, answer }: Exchange): Breach {
  const [wanted, got] = [nameOf(queue, due), nameOf(queue, given)];
  const loss = breach(LOSSES[due.since], wanted, `${got}; the expected one never came`);
  const isDue = (other: Received): boolean => idFits(queue, due, other) && bodyFits(due, other);
  if (call.op === "list" && !answer.received?.some(isDue)) return loss;
  const place = due.redelivered === true ? ", back at its old place" : "";
  return { ...breach("order", wanted + place, `${got}, ahead of it`), overtaken: { body: due.message.body, loss } };
}

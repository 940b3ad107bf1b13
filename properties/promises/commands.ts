// The commands that work on a queue's files see what an open would, and change only what they are asked to.
// drivers/engine/examine.ts runs each on a copy of what a crash would leave.
import { spec } from "../../model/index.js";
import type { Delivered } from "./calls.js";
import { type Claim, listIds, Violation } from "./violation.js";

export const COMMANDS = {
  inspect: "Commands: inspect finds no damage after a crash, and counts what an open does",
  peek: "Commands: peek shows what an open finds",
  repair: "Commands: a repair changes nothing in a sound queue",
  drop: "Commands: drop removes its messages and no others",
  revive: "Commands: revive makes dead messages ready, and changes no others",
  import: "Commands: an export imports as the same messages, behind all others",
} as const;

const SHOWN = ["id", "headers", "publishedAt", "attempts", "dueAt", "reason"] as const;

/** A field that an expected message leaves out may have any value. */
export function requireSameMessages(
  claim: Claim,
  expected: readonly Partial<Delivered>[],
  actual: readonly Delivered[],
): void {
  if (actual.length !== expected.length) {
    throw new Violation(claim, `${expected.length} messages`, listIds(actual.map(({ id }) => id)));
  }
  for (const [at, found] of actual.entries()) {
    const owed = expected[at] as Partial<Delivered>;
    const differs = (what: string, one: unknown, other: unknown) =>
      new Violation(claim, `message ${found.id} has the ${what} ${one}`, String(other));
    if (stateOf(owed) !== stateOf(found)) throw differs("state", stateOf(owed), stateOf(found));
    const field = SHOWN.find((name) => owed[name] !== undefined && owed[name] !== found[name]);
    if (field) throw differs(field, owed[field], found[field]);
    const [body, other] = [owed.body as Buffer, found.body as Buffer];
    if (!body.equals(other)) throw differs("body", spec.describeBody(body, other), spec.describeBody(other, body));
  }
}

export const stateOf = ({ state }: Partial<Delivered>): spec.State => state ?? "ready";

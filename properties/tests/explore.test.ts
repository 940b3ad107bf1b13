import { fileURLToPath } from "node:url";
import { describe, expect, test } from "vitest";
import * as model from "../../model/index.js";
import { actionsIn, apply, firstPosition, positionAfter } from "../search/explore/actions.js";
import { findingOf } from "../search/explore/counterexample.js";
import { Encoding } from "../search/explore/encoding.js";
import { DELIVERY_ORDER_ALONE } from "../search/explore/invariants.js";
import { MISREADINGS } from "../search/explore/misreadings.js";
import { REFUTING_SEARCH } from "../search/explore/plans.js";
import { explore } from "../search/explore/search.js";
import { loadTrace } from "../trace/file.js";

const bounds = (messages, pageEntries, crashes, emptyBodies = false) => ({
  messages,
  pageEntries,
  crashes,
  emptyBodies,
});

// A change in a count is a change in the rules or in the search, and should be made knowingly.
test.each([
  [bounds(3, 2, 0), { states: 8325, transitions: 82_205, depth: 20, unreached: [] }],
  [bounds(2, 2, 1, true), { states: 15_918, transitions: 187_874, depth: 18 }],
])("every state holds within %o", (within, tally) => {
  const exploration = explore(within);
  expect(exploration.counterexample).toBeUndefined();
  expect(exploration).toMatchObject(tally);
});

test("a state and its renamed twin lead to the same states", () => {
  const within = bounds(3, 2, 1);
  const encoding = new Encoding(within);
  const keyOf = (position) => encoding.encode(position).join();
  const successors = (position) =>
    actionsIn(position, within, model).map((action) =>
      positionAfter(position, action, apply(position.queue, action, model).next),
    );
  // With the position itself: confirming a message that is gone for good is a step that changes nothing.
  const keysAfter = (position) => new Set([position, ...successors(position)].map(keyOf));
  let positions = [firstPosition(within)];
  for (let depth = 0; depth < 6; depth++) {
    positions = [
      ...new Map(positions.flatMap(successors).map((position) => [JSON.stringify(position), position])).values(),
    ];
    positions = positions.filter((_, at) => at % Math.ceil(positions.length / 100) === 0);
    for (const position of positions)
      expect(keysAfter(encoding.decode(encoding.encode(position)))).toEqual(keysAfter(position));
  }
});

describe.each([
  ["q4-to-tail-of-q3", 4],
  ["late-refill", 6],
])("the misreading %s", (name, length) => {
  test("delivers out of order, and traces/ holds the shortest way", async () => {
    const { claim, rules } = MISREADINGS[name];
    const { counterexample } = explore(REFUTING_SEARCH, { rules, invariants: DELIVERY_ORDER_ALONE });
    expect(counterexample.violation.promise).toBe("Order: a fetch gives the oldest ready message");
    expect(counterexample.path).toHaveLength(length);
    const kept = await loadTrace(fileURLToPath(new URL(`../../traces/misreadings/${name}.json`, import.meta.url)));
    expect(kept).toEqual(findingOf(counterexample, REFUTING_SEARCH.pageEntries, claim).trace);
  });
});

describe("the search catches a model in which", () => {
  const rules = { ...model };
  const altered = (op, alter) => ({ [op]: (queue, ...rest) => alter(rules[op](queue, ...rest), queue) });
  const leaving = (op, lanes) =>
    altered(op, (step, before) => ({ ...step, next: { ...step.next, ...lanes(step.next, before) } }));
  const inDelta = (message) => ({ ...message, indexed: true });
  test.each([
    ["paging reverses q3", MISREADINGS["q4-to-tail-of-q3"].rules, "Order: the lanes"],
    ["a fetch leaves q3 empty", MISREADINGS["late-refill"].rules, "Reads: a step"],
    [
      "a publish always joins q1",
      leaving("publish", ({ q4, q1 }) => ({ q4: [], q1: [...q4, ...q1] })),
      "Structure: q1",
    ],
    ["a purge drops the unacked", leaving("purge", () => ({ unacked: [] })), "Conservation"],
    ["a requeue copies", leaving("requeue", (_, { unacked }) => ({ unacked })), "Conservation"],
    [
      "a restart forgets deliveries",
      leaving("restart", ({ q3 }) => ({ q3: q3.map((m) => ({ ...m, redelivered: false })) })),
      "Conservation",
    ],
    [
      "attempts stand still",
      altered("fetch", (s) => ({ ...s, delivery: s.delivery && { ...s.delivery, attempts: 0 } })),
      "At least once",
    ],
    [
      "paging empties q3",
      leaving("page", ({ q3, delta }) => ({ q3: [], delta: [...q3.map(inDelta), ...delta] })),
      "Structure: delta",
    ],
    [
      "q3 keeps bodies",
      leaving("page", ({ q3 }) => ({ q3: q3.map((m) => ({ ...m, inRam: true })) })),
      "Structure: each lane",
    ],
    ["a requeue reads", altered("requeue", (step) => ({ ...step, reads: { body: 1, index: 0 } })), "Reads: a step"],
    ["a fetch is free", altered("fetch", (step) => ({ ...step, reads: model.NO_READS })), "Reads: a drain"],
    ["a fetch ignores returned", { fetch: (queue) => model.fetch({ ...queue, returned: [] }) }, "Draining"],
    ["a crash may lose all", { crashOutcomes: () => [[]] }, "Durability"],
    ["the crash judge is too strict", { crashObjection: () => "no" }, "Durability"],
  ])("%s", (_bug, changes, promise) => {
    const { counterexample } = explore(bounds(3, 1, 1), { rules: { ...rules, ...changes } });
    expect(counterexample.violation.promise).toContain(promise);
  });
});

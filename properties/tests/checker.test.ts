import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { EMPTY, FRESH, isSame, newEntry, tree, VARQ_RULES } from "../../model/spec/index.js";
import { Checker, judge } from "../history/index.js";

const PLAIN = { order: true, requeueOrder: true, durability: true, durableAcks: true, redelivered: false };

/** Writes histories. A call gives its start and its end, so that a test can move or drop the end. */
function script() {
  let [key, serial, handle] = [0, 0, 0];
  const call = (call, answer = {}) => [
    { kind: "start", key: ++key, call },
    { kind: "end", key, outcome: "done", ...answer },
  ];
  const message = (text) => ({ serial: serial++, body: Buffer.from(text), persistent: true });
  const delivery = (text) => ({ handle: handle++, body: Buffer.from(text) });
  return {
    call,
    publish: (texts, answer?) => call({ op: "publish", messages: [...texts].map(message) }, answer),
    fetch: (text = "") => call({ op: "fetch" }, { received: [...text].map(delivery) }),
    drain: (texts) => call({ op: "fetch", max: Infinity }, { received: [...texts].map(delivery) }),
    ack: (handles, answer?) => call({ op: "ack", handles }, answer),
    requeue: (handles, answer?) => call({ op: "requeue", handles }, answer),
    stop: (by) => [{ kind: "stop", by }],
  };
}

function outcome(write, rules = {}) {
  const verdict = judge(write(script()).flat(), { ...PLAIN, ...rules });
  return verdict.kind === "broken" ? verdict.breach.rule : verdict.kind;
}

const cut = ([start]) => [start];
const FAILED = { outcome: "failed" };

describe("what a queue may hold after", () => {
  const STRICT = { callOrder: true, prefix: true };
  const oneFetched = (s) => [s.publish("ab"), s.fetch("a")];
  test.each([
    ["a confirmed publish", {}, (s) => [s.publish("ab"), s.stop("power")], ["ab"]],
    ["publishes that were cut off", {}, (s) => [cut(s.publish("ab")), s.stop("kill")], ["", "a", "b", "ab"]],
    ["the same, in call order", STRICT, (s) => [cut(s.publish("ab")), s.stop("kill")], ["", "a", "ab"]],
    ["an ack", {}, (s) => [...oneFetched(s), s.ack([0]), s.stop("kill")], ["b"]],
    ["a lazy ack", { durableAcks: false }, (s) => [...oneFetched(s), s.ack([0]), s.stop("kill")], ["b", "ab"]],
    ["a failed ack", {}, (s) => [...oneFetched(s), s.ack([0], FAILED), s.stop("close")], ["b", "ab"]],
    ["a failed publish", {}, (s) => [s.publish("a", FAILED), s.publish("b"), s.stop("close")], ["b", "ab"]],
    ["a cut-off purge", STRICT, (s) => [s.publish("ab"), cut(s.call({ op: "purge" })), s.stop("kill")], ["", "ab"]],
    ["a requeue", {}, (s) => [...oneFetched(s), s.requeue([0])], ["ab"]],
    ["a requeue to any place", { requeueOrder: false }, (s) => [...oneFetched(s), s.requeue([0])], ["ab", "ba"]],
    [
      "a failed fetch",
      {},
      (s) => [s.publish("ab"), s.call({ op: "fetch" }, FAILED), s.fetch("b"), s.stop("close")],
      ["ab"],
    ],
  ])("%s", (_, rules, before, allowed) => {
    const holds = (texts) => outcome((s) => [...before(s), ...[...texts].map(s.fetch), s.fetch()], rules) === "holds";
    expect(["", "a", "b", "ab", "ba", "aab"].filter(holds)).toEqual(allowed);
  });
});

test.each([
  ["delivery", (s) => [s.publish("a"), s.fetch()]],
  ["durability", (s) => [s.publish("a"), s.stop("kill"), s.fetch()]],
  ["requeue", (s) => [s.publish("a"), s.fetch("a"), s.requeue([0]), s.fetch()]],
  ["order", (s) => [s.publish("ab"), s.fetch("b")]],
  ["exclusive", (s) => [s.publish("a"), s.fetch("a"), s.fetch("a")]],
  ["acks", (s) => [s.publish("a"), s.fetch("a"), s.ack([0]), s.stop("kill"), s.fetch("a")]],
  ["integrity", (s) => [s.publish("a"), s.fetch("x")]],
])("names a breach of %s", (rule, write) => expect(outcome(write)).toBe(rule));

test("overlapping calls hold if and only if some order of them does", () => {
  const isLinearizable = (calls, queue) =>
    calls.length === 0 ||
    calls.some((call) => {
      if (calls.some((other) => other.end < call.start)) return false;
      if (!call.isPublish && (queue[0] ?? "") !== call.text) return false;
      const rest = calls.filter((other) => other !== call);
      return isLinearizable(rest, call.isPublish ? queue + call.text : queue.slice(1));
    });
  const call = fc.record({
    isPublish: fc.boolean(),
    text: fc.constantFrom("a", "b", ""),
    gap: fc.nat(2),
    span: fc.nat(5),
  });
  const seen = new Set();
  const property = fc.property(fc.array(call, { maxLength: 7 }), (drawn) => {
    const s = script();
    let time = 0;
    const calls = drawn.map(({ isPublish, text, gap, span }, at) => {
      time += gap;
      const start = time + at / 100;
      return { isPublish, text: isPublish ? text || "c" : text, start, end: start + span + 0.5 };
    });
    const timed = calls.flatMap(({ isPublish, text, start, end }) => {
      const events = isPublish ? s.publish(text) : s.fetch(text);
      return [start, end].map((at, which) => ({ at, event: events[which] }));
    });
    const history = timed.sort((a, b) => a.at - b.at).map(({ event }) => event);
    const { kind } = judge(history, PLAIN);
    seen.add(kind);
    expect(kind).toBe(isLinearizable(calls, "") ? "holds" : "broken");
  });
  fc.assert(property, { seed: 1, numRuns: 5000 });
  expect(seen.size).toBe(2);
});

test("a fork goes its own way", () => {
  const s = script();
  const checker = new Checker(PLAIN);
  const [start, end] = s.publish("a");
  checker.add(start);
  const fork = checker.fork();
  for (const event of [...s.stop("kill"), ...s.fetch()]) fork.add(event);
  for (const event of [end, ...s.stop("kill"), ...s.fetch()]) checker.add(event);
  expect([fork.verdict.kind, checker.verdict.kind]).toEqual(["holds", "broken"]);
});

test("10,000 acks in doubt take one state", () => {
  const s = script();
  const ids = Array.from({ length: 20_000 }, (_, id) => id);
  const deliveries = (ids, redelivered) => ids.map((id) => ({ id, handle: id, body: Buffer.from("x"), redelivered }));
  const checker = new Checker(VARQ_RULES);
  const events = [
    s.publish("x".repeat(ids.length), { ids }),
    s.call({ op: "fetch", max: ids.length }, { received: deliveries(ids, false) }),
    s.ack(ids.filter((id) => id % 2 === 0)),
    s.stop("power"),
  ];
  for (const event of events.flat()) checker.add(event);
  expect(checker.states).toHaveLength(1);
  const survivors = ids.filter((id) => id % 4 !== 0);
  for (const event of s.call({ op: "list" }, { received: deliveries(survivors, true) })) checker.add(event);
  expect(checker.verdict.kind).toBe("holds");
});

describe("two states are kept apart if they differ only in", () => {
  test.each(["flushedAt", "writtenAt", "crashedThrough", "isTimed", "clock"])("%s", (field) => {
    const value = { isTimed: true, clock: { from: 1, to: 1 } }[field] ?? 1;
    expect(isSame({ ...EMPTY, [field]: value }, { ...EMPTY, [field]: structuredClone(value) })).toBe(true);
    expect(isSame({ ...EMPTY, [field]: value }, EMPTY)).toBe(false);
  });

  const entry = newEntry({ serial: 0, body: Buffer.from("a"), persistent: true }, "confirmed");
  const holding = (fields) => ({ ...EMPTY, line: tree.set(undefined, 0, { ...entry, ...fields }) });
  test.each([
    ["a due time", (n) => ({ standing: { ...FRESH, due: { from: n, to: n } } })],
    ["a burial's reason", (n) => ({ standing: { ...FRESH, reason: `${n}` } })],
    ["what a crash may have left", (n) => ({ others: [FRESH, { fewest: n, most: n }] })],
    ["when a change was made", (n) => ({ changes: { before: FRESH, at: 3, earlier: { before: FRESH, at: n } } })],
  ])("%s", (_, fields) => {
    expect([1, 2].map((n) => isSame(holding(fields(1)), holding(fields(n))))).toEqual([true, false]);
  });
});

test("says so when it gives up", () => {
  const purges = (s) => [..."abcdefghijk"].flatMap((text) => [s.publish(text), cut(s.call({ op: "purge" }))]);
  expect(outcome((s) => [...purges(s), s.stop("kill"), s.drain("abcdefghijk")], { callOrder: true })).toBe("unjudged");
});

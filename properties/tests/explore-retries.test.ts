import { expect, test } from "vitest";
import { spec } from "../../model/index.js";
import { RETRY_INVARIANTS } from "../search/explore/retries/invariants.js";
import { exploreRetriesOnEngine } from "../search/explore/retries/on-engine.js";
import { exploreRetries } from "../search/explore/retries/search.js";

const TWO = { messages: 2, ticks: 2, attempts: 1, unflushed: 1 };

test.each([
  [{ messages: 1, ticks: 3, attempts: 2, unflushed: 2 }, 5113],
  [TWO, 10_150],
])("the spec allows no wrong answer within %j", (bounds, states) => {
  const found = exploreRetries(bounds);
  expect([found.counterexample, found.states]).toEqual([undefined, states]);
});

const publishing = (change) => (call) =>
  call.op === "publish" ? { ...call, messages: call.messages.map((message) => ({ ...message, ...change })) } : call;
const instead = (op, other) => (call) => (call.op === op ? { ...call, ...other } : call);

test.each([
  ["neverEarly", { call: publishing({ delayMs: undefined }) }],
  ["neverExpired", { call: publishing({ ttlMs: undefined }) }],
  ["oneState", { call: instead("bury", { op: "requeue" }) }],
  ["lowestFirst", { rules: { order: false } }],
  ["attempts", { answer: ({ received }) => ({ received: received?.map(({ attempts, ...rest }) => rest) }) }],
  ["shown", { call: instead("browse", { op: "time" }) }],
  ["lasting", { call: instead("flush", { op: "time" }) }],
  ["answerable", { answer: () => ({ purged: -1 }) }],
])("%s catches a spec that is broken on purpose", (invariant, { call = (same) => same, answer, rules }) => {
  const movesOf = (exchange, usual) =>
    spec.movesOf(
      { ...exchange, call: call(exchange.call), answer: { ...exchange.answer, ...answer?.(exchange.answer) } },
      { ...usual, ...rules },
    );
  const { counterexample } = exploreRetries({ ...TWO, unflushed: 2 }, { movesOf });
  expect(counterexample.promise).toBe(RETRY_INVARIANTS[invariant]);
});

test("every transition of one message through delay, expiry and burial holds on the engine, to a small depth", async () => {
  const { finding, states } = await exploreRetriesOnEngine({ messages: 1, ticks: 2, depth: 3 });
  expect(finding).toBeUndefined();
  expect(states).toBeGreaterThan(30);
});

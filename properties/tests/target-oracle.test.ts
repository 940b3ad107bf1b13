import { expect, test } from "vitest";
import { addCounts } from "../drivers/engine/result.js";
import { PROMISES } from "../drivers/target/broken.js";
import { termsSchema } from "../drivers/target/contract.js";
import { runOnTarget } from "../drivers/target/run.js";
import { targetTrace } from "../drivers/target/traces.js";
import { waywardHosts } from "./targets/wayward-hosts.js";

const offers = ["transient", "redelivered"];
const LIBERTIES = ["order", "requeueOrder", "durableAcks", "durability"];

// Short batches keep this quick. Bodies of 0 or 1 zero bytes are mostly equal, which is the oracle's hard case.
const shortened = (step) => (step.op === "publishBatch" ? { ...step, count: Math.min(step.count, 8) } : step);
const alike = (step) =>
  step.op.startsWith("publish") ? { ...step, size: step.size % 2, sizes: [0, 1, 0], fill: "zeros" } : step;
const traces = Array.from({ length: 60 }, (_, seed) => {
  const trace = targetTrace(seed, termsSchema.parse({ offers }));
  return { ...trace, steps: trace.steps.map(shortened).map(seed % 3 === 0 ? alike : (step) => step) };
});

function run(trace, liberties, declared) {
  const terms = termsSchema.parse({ offers, ...declared });
  return runOnTarget(trace, waywardHosts(trace.seed, liberties), terms, { shared: true, timeoutMs: 1 });
}

test("a queue that takes every liberty it declares is never flagged", async () => {
  const total = {};
  for (const waives of [[], ...LIBERTIES.map((liberty) => [liberty]), LIBERTIES.slice(1)]) {
    for (const trace of traces) {
      const { failure, counts } = await run(trace, waives, { waives });
      expect(failure, `waiving ${waives}: ${JSON.stringify(trace)}`).toBeUndefined();
      addCounts(total, counts);
    }
  }
  for (const call of ["open", "publish", "fetch", "ack", "requeue", "close"]) {
    expect(total[`kills inside ${call}()`], call).toBeGreaterThan(0);
  }
  expect(total["traces left unjudged, with too many equal bodies in doubt"] ?? 0).toBeLessThan(10);
});

test.each([
  ["order", "order"],
  ["requeueOrder", "order"],
  ["durableAcks", "acks"],
  ["durability", "durability"],
  ["forgetsFlags", "redelivered"],
  ["losesRequeued", "requeue"],
  ["peeks", "exclusive"],
])("the undeclared liberty %s breaks the promise %s", async (liberty, promise) => {
  for (const trace of traces.filter((_, seed) => seed % 3 !== 0)) {
    const { failure } = await run(trace, [liberty], {});
    if (failure?.promise === PROMISES[promise]) return;
  }
  expect.unreachable();
});

test("declarations change what is asked of the queue", async () => {
  const steps = [
    { op: "crash", after: 0 },
    { op: "publishBatch", sizes: [0, 500], persistent: false },
    { op: "crash" },
  ];
  async function observe(declared) {
    const hosts = waywardHosts(0, []);
    const { host } = await hosts.take();
    const [call, sent] = [host.call, []];
    host.call = (request) => {
      if (request.call.name === "publish") sent.push([request.call.body.length, request.call.persistent]);
      return call(request);
    };
    const { counts } = await runOnTarget({ version: 1, steps }, hosts, termsSchema.parse(declared), { shared: true });
    return { sent, inside: counts["kills inside publish()"] ?? 0, between: counts["kills between calls"] ?? 0 };
  }
  expect(await observe({})).toEqual({
    sent: [
      [0, true],
      [500, true],
    ],
    inside: 1,
    between: 1,
  });
  expect(await observe({ offers, waives: ["emptyBodies", "midCallKills"], maxBodyBytes: 9 })).toEqual({
    sent: [
      [1, false],
      [9, false],
    ],
    inside: 0,
    between: 2,
  });
  expect(await observe({ waives: ["kills"] })).toMatchObject({ inside: 0, between: 0 });
});

test("a trace with too many messages is refused at once", async () => {
  const steps = [{ op: "publishBatch", sizes: [1], count: 10_001 }];
  await expect(run({ version: 1, steps }, [], {})).rejects.toThrow("at most 10000");
});

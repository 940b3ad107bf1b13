import { expect, test } from "vitest";
import { MIXES } from "../trace/generate/mixes.js";
import { shrink } from "../trace/generate/shrink.js";
import { generateTrace } from "../trace/generate/traces.js";
import { sizesOf } from "../trace/steps.js";

const failure = (promise, stepIndex) => ({ promise, stepIndex, expected: "", actual: "" });

/** A made-up bug: a requeue, once three messages have been published. A trace with no requeue fails another way. */
async function replay({ steps }) {
  let published = 0;
  for (const [index, step] of steps.entries()) {
    if (step.op.startsWith("publish")) published += sizesOf(step).length;
    if (step.op === "requeue" && published >= 3) return failure("the bug", index);
  }
  return failure("another", 0);
}

async function findings() {
  const traces = Array.from({ length: 12 }, (_, seed) => generateTrace(MIXES.lockstep, seed));
  const all = await Promise.all(traces.map(async (trace) => ({ trace, failure: await replay(trace) })));
  const found = all.filter(({ failure }) => failure.promise === "the bug");
  expect(found.length).toBeGreaterThan(3);
  return found;
}

test("a finding shrinks to the least trace that breaks the same promise", async () => {
  for (const finding of await findings()) {
    const { trace, failure } = await shrink(finding, replay);
    expect(failure).toMatchObject({ promise: "the bug", stepIndex: 1 });
    expect(trace.steps.map(({ op }) => op)).toEqual(["publishBatch", "requeue"]);
    expect(sizesOf(trace.steps[0])).toEqual([0, 0, 0]);
    expect(trace.options).toBeUndefined();
  }
});

test("with no replays to spare, it still ends where no single step can be deleted", async () => {
  for (const finding of await findings()) {
    const { trace } = await shrink(finding, replay, { replays: 0 });
    for (const index of trace.steps.keys()) {
      expect((await replay({ steps: trace.steps.toSpliced(index, 1) })).promise).toBe("another");
    }
  }
});

test("an aborted shrink gives the shortest finding so far, and replays no more", async () => {
  const [finding] = await findings();
  const deadline = new AbortController();
  const replayOnce = (trace) => {
    expect(deadline.signal.aborted).toBe(false);
    deadline.abort();
    return replay(trace);
  };
  const { trace } = await shrink(finding, replayOnce, { signal: deadline.signal });
  expect(trace.steps).toHaveLength(finding.failure.stepIndex + 1);
  expect(await shrink(finding, replay, { signal: AbortSignal.abort() })).toBe(finding);
});

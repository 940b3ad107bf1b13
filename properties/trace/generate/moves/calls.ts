// The calls whose sizes, persistence and awaiting follow a trace's style.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, durations, headers, sometimes, texts, weighted } from "../choices.js";
import { type Style, sizePalettes } from "../style.js";
import { ALL, stepOf } from "./steps.js";

/** A batch's bodies come to about this much at most, which keeps a step quick. */
const BATCH_BYTES = 400_000;

export function callsOf({ options, sizes, transientPercent, unawaitedPercent, labels }: Style) {
  const size = sizePalettes(options)[sizes];
  const call = { await: sometimes(unawaitedPercent, false) };
  const message = {
    persistent: sometimes(transientPercent, false),
    fill: sometimes(12, fc.constantFrom("zeros", "ones", "text", "record")),
    text: sometimes(10, texts),
    view: sometimes(15, fc.constantFrom("whole", "offset", "shared", "foreign")),
    ...(labels && {
      headers: sometimes(labels.headers, headers),
      headerBytes: sometimes(2, weighted<number>([3, between(100, 3000)], [1, between(2 ** 16, 2 ** 16 + 1)])),
      delayMs: sometimes(labels.delayMs, weighted<number>([1, 0], [9, durations])),
      ttlMs: sometimes(labels.ttlMs, durations),
    }),
  };
  const publish = stepOf("publish", { size, ...message, ...call });
  const batchOf = (count: fc.Arbitrary<number>, bodySize = size): fc.Arbitrary<Step> =>
    stepOf("publishBatch", {
      sizes: fc.array(bodySize, { minLength: 1, maxLength: 3 }),
      count,
      ...message,
      ...call,
    }).map((step) => ({
      ...step,
      count: Math.min(step.count ?? 0, Math.ceil(BATCH_BYTES / Math.max(...step.sizes, step.headerBytes ?? 1))),
    }));
  const fetch = stepOf("fetch", call);
  const selection = {
    nth: sometimes(60, between(0, 12)),
    count: weighted<number | undefined>([6, undefined], [3, between(1, 8)], [1, ALL]),
    stride: sometimes(25, between(2, 3)),
    newest: sometimes(15, true),
    order: sometimes(40, fc.constantFrom("reversed", "shuffled")),
  };
  const batchBounds = {
    max: weighted<number>([5, between(1, 6)], [2, between(7, 30)], [1, ALL]),
    maxBytes: sometimes(20, weighted([1, size], [1, between(0, 2000)])),
  };
  const ack = stepOf("ack", { ...selection, ...call });
  const requeue = stepOf("requeue", { ...selection, ...call });
  const waiting = { sharesSignal: sometimes(50, true), ...call };
  const waitForBatch = stepOf("fetchBatch", { ...batchBounds, waitMs: fc.constantFrom(1, 100, 10 ** 6), ...waiting });
  const consume = stepOf("consume", { count: weighted([3, between(1, 4)], [1, between(5, 60)]), ...waiting });
  const abort = stepOf("abort", { nth: between(0, 3), ...call });

  return {
    options,
    isTimed: labels !== undefined,
    call,
    message,
    publish,
    batchOf,
    fetch,
    selection,
    batchBounds,
    ack,
    requeue,
    waitForBatch,
    consume,
    abort,
  };
}

export type Calls = ReturnType<typeof callsOf>;

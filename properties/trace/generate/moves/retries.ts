// Delays, deadlines, burial and jumps of the clock. Times come from one short list, so that they often coincide.
import fc from "fast-check";
import { LONGEST_MS, type Step } from "../../schema.js";
import { between, durations, reasons, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import {
  ALL,
  ackAlternate,
  crash,
  crashAt,
  fetchAll,
  flush,
  joined,
  kill,
  nudge,
  pageAll,
  repeated,
  restart,
  run,
  stepOf,
} from "./steps.js";

const near = (ms: number) => weighted<number>([3, ms], [2, ms - 1], [1, Math.min(ms + 1, LONGEST_MS)]);
/** Longer times pass by a clock jump: waiting would fire a timer for each second. */
const LONGEST_WAIT_MS = 5000;
const pass = (ms: number): fc.Arbitrary<Step> => {
  const jump = stepOf("clock", { jumpMs: near(ms) });
  return ms > LONGEST_WAIT_MS ? jump : fc.oneof(jump, stepOf("wait", { ms: near(ms) }));
};
const anyPass = durations.chain(pass);
const from = fc.constantFrom("ready", "delayed", "dead");
const stop = weighted<Step>([2, restart], [2, crash], [1, kill]);
const written = weighted<Step | undefined>([2, undefined], [1, flush], [1, { op: "wait", ms: 100 }]);

export function retryMoves({ call, publish, batchOf, fetch, selection, consume, waitForBatch }: Calls) {
  const browse = stepOf("browse", { from, ...call });
  const bury = stepOf("bury", { ...selection, reason: sometimes(80, reasons), ...call });
  const revive = stepOf("revive", { ...selection, all: sometimes(40, true), ...call });
  const retry = stepOf("requeue", { ...selection, delayMs: durations, ...call });
  const few = weighted<Step>([1, publish], [2, batchOf(between(2, 12))]);
  const fewWith = (fields: object) => few.map((step) => ({ ...step, ...fields }));
  const park = fc.oneof(bury, retry);
  const meanwhile = weighted<Step | undefined>([4, undefined], [1, pageAll], [1, nudge], [2, stop], [1, browse]);
  return {
    bury: () => run(sometimes(60, fetch), bury),
    revive: () => run(revive, sometimes(50, fetch)),
    retry: () => run(sometimes(60, fetch), retry),
    browse: () =>
      fc.oneof(
        run(browse),
        run(stepOf("browse", { from, await: fc.constant(false) }), fc.oneof(few, fetch, park, revive)),
      ),
    /** Enough messages that a browse takes several turns, with other calls among them. */
    browseAmongCalls: () =>
      joined(
        run(batchOf(between(260, 400), between(0, 20)), sometimes(60, fetchAll)),
        run(
          sometimes(
            70,
            park.map((step) => ({ ...step, count: 300 })),
          ),
          sometimes(50, pageAll),
        ),
        run(stepOf("browse", { from, await: fc.constant(false) })),
        repeated(
          run(
            fc.oneof(fetch, park, revive, few, anyPass).map((step) => ({ ...step, await: false })),
            sometimes(50, stepOf("advance", { operations: between(1, 3) })),
          ),
          1,
          4,
        ),
        run(flush, { op: "revive", all: true }, { op: "requeue", count: ALL }, { op: "purge" }),
      ),
    passTime: () => run(anyPass),
    clockBack: () => run(stepOf("clock", { jumpMs: durations.map((ms) => -ms), ...call })),
    /** The queue falls idle, and may have to again after a call that moves no message. */
    idle: () => {
      const rest: Step = { op: "wait", ms: 3000 };
      return fc.oneof(run(rest), run(sometimes(70, pageAll), rest, weighted<Step>([3, browse], [1, flush]), rest));
    },
    misuseRetries: () =>
      run(sometimes(50, fetch), stepOf("misuse", { nth: between(0, 99), retries: fc.constant(true) })),
    /** A fetch just before, at or just after a due time, by a consumer who may be waiting already. */
    fallDue: () =>
      durations.chain((delayMs) => {
        const delay = fc.oneof(run(fewWith({ delayMs })), run(few, fetchAll, { op: "requeue", count: ALL, delayMs }));
        const waiter = sometimes(40, fc.oneof(consume, waitForBatch));
        return joined(run(sometimes(50, fetchAll)), delay, run(meanwhile, waiter, pass(delayMs), fetch, anyPass));
      }),
    /** A deadline and a due time pass together, while a consumer waits. */
    expireBesideDue: () =>
      fc
        .tuple(durations, durations)
        .chain(([ttlMs, delayMs]) =>
          run(
            fetchAll,
            fewWith({ ttlMs: Math.min(100 + ttlMs, LONGEST_MS) }),
            { op: "wait", ms: 100 },
            fewWith({ delayMs }),
            sometimes(70, fetchAll),
            fc.oneof(consume, waitForBatch),
            pass(Math.max(ttlMs, delayMs)),
          ),
        ),
    expire: () =>
      durations.chain((ttlMs) =>
        run(
          sometimes(50, fetchAll),
          fewWith({ ttlMs }),
          sometimes(60, publish),
          meanwhile,
          pass(ttlMs),
          sometimes(20, stop),
          weighted<Step>([3, fetch], [1, fetchAll], [1, browse], [2, { op: "wait", ms: 2500 }]),
          sometimes(30, stop),
        ),
      ),
    /** Requeues, delays, burials and revivals, and then a stop that may or may not be allowed to undo them. */
    parkThenStop: () =>
      joined(
        run(few),
        repeated(
          run(fetchAll, weighted<Step>([3, park], [2, { op: "requeue", count: ALL }]), sometimes(30, revive)),
          1,
          3,
        ),
        run(written, weighted<Step>([3, stop], [1, crashAt(between(0, 4))]), sometimes(50, revive), fetch),
      ),
    /** Many messages, delayed or buried one by one in any order. The clock then advances a little at a time. */
    scatter: () =>
      between(4, 24).chain((count) => {
        const nth = between(0, count);
        const delay = stepOf("requeue", { nth, delayMs: between(1, 40) });
        const one = weighted<Step>([4, delay], [2, stepOf("bury", { nth })], [1, stepOf("requeue", { nth })]);
        return joined(
          run(batchOf(fc.constant(count), between(0, 60)), fetchAll),
          repeated(run(one), count >> 1, count),
          run(written, sometimes(50, stop)),
          repeated(run(stepOf("clock", { jumpMs: between(1, 12) }), fc.oneof(fetch, fc.constant(fetchAll))), 3, 6),
        );
      }),
    /** What wakes the first of several waiters has expired by the time that it is fetched. */
    wakeForNothing: () =>
      durations.chain((ttlMs) =>
        run(
          fetchAll,
          fewWith({ ttlMs }),
          fetchAll,
          pass(ttlMs),
          consume,
          consume,
          { op: "requeue", count: ALL },
          publish,
        ),
      ),
    /** Parked messages all over the log, among acked ones, so that compaction has to move them. */
    parkAmongAcks: () =>
      between(3, 10).chain((pairs) =>
        run(
          batchOf(fc.constant(4 * pairs), between(150, 400)),
          fetchAll,
          ackAlternate(2 * pairs),
          ackAlternate(pairs),
          park.map((step) => ({ ...step, count: ALL })),
          sometimes(30, pageAll),
          flush,
          sometimes(25, restart),
          browse,
        ),
      ),
    /** Delayed messages all through a paged-out backlog, which an open must separate from the ready ones. */
    delayAmongBacklog: () =>
      joined(
        repeated(
          run(
            few,
            durations.chain((delayMs) => fewWith({ delayMs })),
          ),
          2,
          4,
        ),
        run(pageAll, meanwhile, sometimes(25, { op: "purge" }), browse, anyPass, fetchAll),
      ),
  };
}

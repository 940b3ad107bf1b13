// Short runs that end just after one event. In a long trace, the next call nearly always mends what the event broke.
import fc from "fast-check";
import type { Step } from "../../schema.js";
import { between, sometimes, weighted } from "../choices.js";
import type { Calls } from "./calls.js";
import {
  ALL,
  cause,
  fetchAll,
  flush,
  joined,
  kill,
  pageAll,
  repeated,
  run,
  stepOf,
  stored,
  unanswered,
} from "./steps.js";

const TICK_MS = 50;
const SEGMENT_BYTES = 1024;
const ROOMY = { maxMessageBytes: 2 ** 20, diskLimit: 2 ** 40 };
const restart: Step = { op: "restart" };
const crash = stepOf("crash", cause);
const stop = weighted<Step>([2, restart], [1, kill], [1, crash]);

const requeue: Step = { op: "requeue", count: ALL };
const retry: Step = { ...requeue, delayMs: TICK_MS };
const bury: Step = { op: "bury", count: ALL };
const revive: Step = { op: "revive", all: true };
const tick: Step = { op: "clock", jumpMs: TICK_MS };
/** Each way round from ready to ready. */
const LAPS: readonly Step[][] = [
  [fetchAll, requeue],
  [fetchAll, retry, tick],
  [fetchAll, bury, revive],
];

export function lastWordMoves({ publish, batchOf, consume }: Calls) {
  const few = fc.oneof(publish, batchOf(between(2, 4)));
  const fewWith = (fields: object) => few.map((step) => ({ ...step, ...fields }));
  return {
    /** Messages go round a few times, and the queue stops twice at any point of the last lap. */
    stopInLap: () => {
      const lap = fc.constantFrom(...LAPS);
      const lastLap = fc.tuple(lap, between(1, 4)).map(([steps, length]) => steps.slice(0, length));
      const earlierLap = joined(lap, run(sometimes(20, stop)));
      return joined(run(few), repeated(earlierLap, 0, 2), lastLap, run(sometimes(50, flush), stop, stop));
    },
    /** Each kind of call is the first to see that time has passed. After an awaited step, the driver's `stats` is. */
    firstToSeeTime: () => {
      const timed = fc.oneof(
        run(fewWith({ delayMs: TICK_MS })),
        run(few, fetchAll, retry),
        run(fewWith({ ttlMs: TICK_MS })),
      );
      const unseen = fc.constantFrom<Step>(unanswered(tick), { op: "wait", ms: TICK_MS, await: false });
      const browse = stepOf("browse", { from: fc.constantFrom("ready", "delayed") });
      const calls = fc.constantFrom<Step>(fetchAll, { op: "purge" }, flush, pageAll, restart);
      return joined(timed, run(sometimes(30, few), unseen, weighted<Step>([5, calls], [2, browse], [1, consume])));
    },
    /** A browse moves no message, so on a slow disk the queue may fall idle under it. */
    browseIntoRest: () => {
      const pause = stepOf("wait", { ms: between(0, 1500) });
      return joined(run(few), repeated(run(pageAll, pause, { op: "browse" }, { op: "wait", ms: 10_000 }), 2, 4));
    },
    /** A publish fails where a page, a log file or an index may end, and the queue stops before it writes another. */
    failAtBoundary: () =>
      fc.tuple(between(1, 4), between(1, 4), between(1, 2)).chain(([pageEntries, files, pagesPerFile]) => {
        const perFile = pageEntries * pagesPerFile;
        const share = Math.ceil(SEGMENT_BYTES / perFile);
        const shortage = fc.constantFrom("refusedWrite", "full", "tooManyFiles");
        const kind = weighted([4, shortage], [1, fc.constantFrom("failedWrite", "failedSync")]);
        return run(
          { op: "restart", options: { ...ROOMY, pageEntries, segmentBytes: SEGMENT_BYTES } },
          stored(weighted([4, files * perFile], [1, between(1, 12)]), between(share - 20, share + 100)),
          stepOf("fault", { kind, after: sometimes(40, between(1, 3)), times: sometimes(25, 1000) }),
          stored(between(1, 3), fc.oneof(between(0, 100), between(100, SEGMENT_BYTES))),
          { op: "heal" },
          sometimes(70, flush),
          stop,
        );
      }),
  };
}

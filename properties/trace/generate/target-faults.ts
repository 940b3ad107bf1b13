// Each fault at each call of one short trace, which chance would take many runs to cover.
import type { Step, StepOf } from "../schema.js";

const publish: Step = { op: "publish", size: 40 };
const ack: Step[] = [{ op: "fetch" }, { op: "ack" }];
/** Each writes. The last of them is never struck, and shows whether the queue wrote on behind a torn write. */
const CALLS: readonly Step[][] = [[publish], [publish], ack, [publish]];
/** No queue needs more for these calls, but one that syncs on a timer would never run out. */
const MOST_SYNCS = 24;

const WRITE_FAULTS: readonly StepOf<"fault">[] = [
  ...(["full", "failedWrite"] as const).flatMap((kind): StepOf<"fault">[] => [
    { op: "fault", kind },
    { op: "fault", kind, roomBytes: 3 },
    { op: "fault", kind, roomBytes: 3, seed: 1 },
  ]),
  ...[0, 1, 2].map((after) => ({ op: "fault", kind: "shortWrite", after }) as const),
];

export const EACH_WRITE_FAULT: readonly Step[][] = CALLS.slice(0, -1).flatMap((call, index) =>
  WRITE_FAULTS.map((fault): Step[] => [
    ...CALLS.slice(0, index).flat(),
    fault,
    ...call,
    { op: "heal" },
    ...CALLS.slice(index + 1).flat(),
  ]),
);

/** A list for `fsync` and one for `fdatasync`. Each is played until its fault comes too late to strike. */
export const EACH_SYNC_FAULT: readonly Step[][][] = [1, 2].map((seed) =>
  Array.from({ length: MOST_SYNCS }, (_, after): Step[] => [
    { op: "fault", kind: "failedSync", after, seed },
    ...CALLS.flat(),
    { op: "crash", by: "power" },
  ]),
);

// Traces that put a fault at a chosen write or sync, which chance would take many runs to hit. Each ends in a power
// loss. Its sweep crashes both right after the fault, before a later write can hide it, and after more writes.
import type { Step, StepOf } from "../schema.js";

type Fault = StepOf<"fault">;

/** A write or a sync that a run was seen to make. */
export interface Site {
  /** The same for like sites, such as the write of each publish. */
  readonly shape: string;
  readonly kind: "write" | "fsync" | "fdatasync";
  /** How many of its kind came before it: writes since step `from` began, and syncs since the open. */
  readonly after: number;
  /** The first and the last of the steps that were under way. */
  readonly from: number;
  readonly to: number;
}

const publish: Step = { op: "publish", size: 40 };
const ack: Step[] = [{ op: "fetch" }, { op: "ack" }];
const ENDING: readonly Step[] = [publish, { op: "crash", by: "power" }];

const LIMITS: readonly Fault[] = [
  { op: "fault", kind: "full" },
  { op: "fault", kind: "full", roomBytes: 3 },
  { op: "fault", kind: "full", roomBytes: 3, seed: 1 },
  { op: "fault", kind: "failedWrite", roomBytes: 3 },
];

/** A disk that stays full through a publish, and through an ack. This reaches native code too. */
export const FULL_DISKS: readonly Step[][] = [[publish], ack].flatMap((call) =>
  LIMITS.map((fault): Step[] => [publish, publish, fault, ...call, { op: "heal" }, ...ENDING]),
);

/** The steps as far as the site, once with each fault that can strike there. */
export function faultsAt(steps: readonly Step[], { kind, after, from, to }: Site): Step[][] {
  const [before, during] = [steps.slice(0, from), steps.slice(from, to + 1)];
  if (kind !== "write") {
    const fault: Fault = { op: "fault", kind: "failedSync", after, seed: kind === "fsync" ? 1 : 2 };
    const opened = steps.slice(0, to + 1).findLastIndex(({ op }) => op === "restart") + 1;
    return [[...steps.slice(0, to + 1).toSpliced(opened, 0, fault), ...ENDING]];
  }
  const faults: Fault[] = [
    { op: "fault", kind: "full", after },
    { op: "fault", kind: "shortWrite", after },
    { op: "fault", kind: "failedWrite", after },
    { op: "fault", kind: "full", after, refusesWhole: true },
  ];
  return faults.map((fault) => [...before, fault, ...during, ...ENDING]);
}

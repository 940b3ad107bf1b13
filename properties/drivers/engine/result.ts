import type { QueueStats } from "../../../impl/index.js";
import type { Handover, Queue, Reads } from "../../../model/index.js";
import type { Trace } from "../../trace/schema.js";
import type { Sight } from "../sight.js";

export interface Failure {
  /** The broken promise, as `Family: sentence`. The same bug gives the same text, whatever the trace. */
  readonly promise: string;
  /** From 0; people are shown it from 1. One past the last step means the closing checks: flush, restart, drain, close. */
  readonly stepIndex: number;
  readonly expected: string;
  readonly actual: string;
}

/** How often each named situation was reached. */
export type Counts = Record<string, number>;

/** Operations counted at the disk interface. A write to a write-through file is also a sync. */
export interface IoCounts {
  readonly reads: number;
  readonly writes: number;
  readonly syncs: number;
}

/** What one step did. At a failure, `model` is what was expected and `stats` what the engine had. */
export interface Row {
  readonly stepIndex: number;
  /** Absent while calls are in flight or the disk is failing: then only the spec is checked, not the lanes. */
  readonly model?: Queue | undefined;
  readonly handovers: readonly Handover[];
  readonly sizeOf: (id: number) => number;
  /** Absent if no queue is open. */
  readonly stats?: QueueStats | undefined;
  readonly memoryLimit: number;
  readonly io: IoCounts;
  /** What the model says the step's fetches cost with no read-ahead. */
  readonly modelReads: Reads;
  readonly delivered: readonly number[];
  /** Such as "published 3" or "FULL". */
  readonly note: string;
  readonly sight?: Sight | undefined;
}

export interface RunSettings {
  /** Called after each step, the failing one included. The closing checks have a row only if they fail. */
  readonly onRow?: ((row: Row) => void) | undefined;
  /** Adds to each row the detail that the viewer shows, as `sight`. */
  readonly isWatched?: boolean;
}

export interface RunResult {
  readonly failure?: Failure | undefined;
  readonly unjudged?: readonly { readonly reason: string; readonly wayOut: string }[] | undefined;
  /** Always has "steps". */
  readonly counts: Counts;
}

/** A trace that breaks a promise when replayed. */
export interface Finding {
  readonly trace: Trace;
  readonly failure: Failure;
}

/** The result of one seed of a profile. The finding is not yet shrunk. */
export interface SeedResult {
  readonly counts: Counts;
  readonly finding?: Finding | undefined;
  readonly unjudged?: RunResult["unjudged"];
}

export function addCounts(total: Counts, more: Counts): void {
  for (const [name, count] of Object.entries(more)) total[name] = (total[name] ?? 0) + count;
}

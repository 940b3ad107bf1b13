// A replayed trace as plain data: what `varq replay` prints, and all that the page is given.
import type { QueueStats } from "../../../impl/types.js";
import type { Handover, Lane, State } from "../../../model/index.js";
import type { Failure, IoCounts, RunResult } from "../../drivers/engine/result.js";
import type { Op, TraceOptions } from "../../trace/schema.js";

export type Place = Lane | "unacked";

export interface MessageView {
  readonly id: number;
  readonly state: State;
  readonly persistent: boolean;
  readonly size: number;
  /** In this step. */
  readonly moved: boolean;
}

/** A long lane is drawn by its two ends, where all the moves happen. */
export interface LaneView {
  readonly count: number;
  readonly oldest: readonly MessageView[];
  readonly newest: readonly MessageView[];
}

export interface ModelView {
  readonly pageEntries: number;
  readonly lanes: Readonly<Record<Place, LaneView>>;
  readonly states: Readonly<Record<State, number>>;
}

export type Departure = "acked" | "purged" | "not recovered";

export interface Move {
  readonly kind: Handover | Departure;
  /** 0 where the messages are not known, as when they end the step where they began it. */
  readonly count: number;
  /** The oldest few. */
  readonly ids: readonly number[];
}

/** One step, and the queue after it. */
export interface Frame {
  /** From 1. One past the last step is the closing checks. */
  readonly number: number;
  readonly op: Op | "closing";
  readonly text: string;
  readonly note: string;
  /** Absent while the model follows only the order, and for a target. */
  readonly model?: ModelView | undefined;
  readonly moves: readonly Move[];
  /** Absent for a target. */
  readonly engine?: EngineView | undefined;
}

export interface EngineView {
  /** Absent if no queue is open. */
  readonly stats?: QueueStats | undefined;
  /** Null: no limit. */
  readonly memoryLimit: number | null;
  readonly io: IoCounts;
  readonly modelReads: { readonly body: number; readonly index: number };
}

export interface Recording {
  readonly file: string;
  readonly about?: string | undefined;
  readonly options: TraceOptions;
  /** What the trace ran on, such as "the engine, on a simulated disk". */
  readonly subject: string;
  readonly notes: readonly string[];
  readonly stepCount: number;
  /** For a target: what the crash lost. */
  readonly explanation?: string | undefined;
  readonly failure?: Failure | undefined;
  readonly unjudged?: RunResult["unjudged"];
  readonly frames: readonly Frame[];
}

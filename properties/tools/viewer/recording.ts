// A replayed trace as plain data: what `varq replay` prints, and all that the page is given.
import type { QueueStats } from "../../../impl/types.js";
import type { Handover, Lane, State } from "../../../model/index.js";
import type { Failure, IoCounts, RunResult } from "../../drivers/engine/result.js";
import type { CrashSeen, DiskSeen, Sight } from "../../drivers/sight.js";
import type { Op, TraceOptions } from "../../trace/schema.js";

export type Place = Lane | "unacked";

/** A message is named by its id, or on a target by the number of its publish. The engine tells no id until it confirms. */
export type Name = number | null;

export interface MessageView {
  readonly id: Name;
  /** Absent if only its lane is known. */
  readonly state?: State | undefined;
  readonly persistent: boolean;
  readonly size: number;
  /** It moved in this step. */
  readonly moved: boolean;
}

/** A long list is drawn by its two ends, where all the moves happen. */
export interface Ends<Item> {
  readonly count: number;
  readonly oldest: readonly Item[];
  readonly newest: readonly Item[];
}

export type LanesView = Readonly<Record<Place, Ends<MessageView>>>;

export interface ModelView {
  readonly pageEntries: number;
  readonly lanes: LanesView;
  readonly states: Readonly<Record<State, number>>;
}

export interface OwedMessage {
  readonly id: Name;
  readonly persistent: boolean;
  /** A correct queue may lack it. */
  readonly isInDoubt: boolean;
  /** Such as "due in 500 ms", or the reason for its burial. */
  readonly detail?: string | undefined;
}

/** What the spec says that the queue holds. */
export interface OwedView {
  readonly groups: readonly ({ readonly name: string } & Ends<OwedMessage>)[];
  /** The answers so far allow this many states, of which this is one. */
  readonly states: number;
  /** It is from just before the answer that broke the promise. */
  readonly isBefore: boolean;
}

export interface Move {
  readonly kind: Handover;
  /** 0 where the messages are not known, as when they end the step where they began it. */
  readonly count: number;
  /** The oldest few. */
  readonly ids: readonly number[];
}

export interface CallView {
  /** The step that made it. */
  readonly step: number;
  readonly text: string;
  readonly result: string;
  readonly outcome: "done" | "failed" | "unanswered" | "culprit";
  /** Places on the step's time line, from 0 to 1. */
  readonly from: number;
  readonly to: number;
}

/** Something that a step did, other than a call. */
export interface Incident {
  readonly kind: "crash" | "fault" | "recovery" | "time";
  readonly text: string;
  /** How many of the step's calls, shown or not, had begun by then. Absent if its moment is not known. */
  readonly callsBefore?: number | undefined;
  readonly crash?: Omit<CrashSeen, "when"> & { readonly before: readonly DiskSeen[] };
}

/** One step, and the queue after it. */
export interface Frame {
  /** From 1. One past the last step is the closing checks. */
  readonly number: number;
  readonly op: Op | "closing";
  readonly text: string;
  /** What its calls came to, such as "published 0 to 5; acked 3". */
  readonly note: string;
  /** What the step does, where its calls do not say. */
  readonly purpose?: string | undefined;
  /** The later step in which the crash or fault that this one asks for strikes. For a target it may be earlier. */
  readonly strikesIn?: number | undefined;
  /** The calls in flight during the step: the last few, if there are many. */
  readonly calls: readonly CallView[];
  readonly earlierCalls: number;
  readonly incidents: readonly Incident[];
  /** The last few disk operations, since any crash. */
  readonly disk: readonly DiskSeen[];
  /** Such as a crash that is armed, or a full disk. */
  readonly warnings: readonly string[];
  readonly owed?: OwedView | undefined;
  /** Absent while the lanes are not compared with the model, and for a target. */
  readonly model?: ModelView | undefined;
  readonly unmodelled?: Sight["unmodelled"];
  /** With no model: the messages that the queue should hold, in order, in lanes of the engine's sizes. */
  readonly inferred?: LanesView | undefined;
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

/** The steps in which something happened to a message that the failure names. */
export interface Trail {
  readonly id: number;
  readonly stops: readonly { readonly step: number; readonly text: string }[];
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
  readonly trails: readonly Trail[];
  /** What the model of the failing step was last compared with. */
  readonly compared?: Sight["compared"];
  readonly unjudged?: RunResult["unjudged"];
  readonly frames: readonly Frame[];
}

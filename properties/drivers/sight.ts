// The events of a step, for the viewer: the history, plus opens, disk operations and crashes. No check uses them, and
// they are gathered only with `isWatched`.
import type { QueueStats } from "../../impl/index.js";
import type { spec } from "../../model/index.js";
import type { FileFate } from "../disk/file-fates.js";

export interface CrashSeen {
  readonly by: "kill" | "power";
  /** The index of the step that asked for it. */
  readonly askedAt: number;
  /** Such as "during the sync of `log`". */
  readonly when?: string | undefined;
  /** Absent on a real disk. */
  readonly files?: readonly FileFate[] | undefined;
  /** The changes to the disk that would have come next. */
  readonly prevented?: readonly string[] | undefined;
}

export interface DiskSeen {
  /** Such as "write of 24 bytes at 0 in `log`". */
  readonly text: string;
  /** What a fault did to it. */
  readonly fault?: string | undefined;
  /** What a later power loss left of it, if it was not synced by then. */
  readonly fate?: string | undefined;
}

export type Moment =
  /** `call` is absent for one that the spec does not know, such as an open. */
  | { readonly kind: "start"; readonly key: number; readonly name: string; readonly call?: spec.Call | undefined }
  | { readonly kind: "end"; readonly key: number; readonly answer: spec.Answer; readonly error?: string | undefined }
  | ({ readonly kind: "disk" } & DiskSeen)
  | ({ readonly kind: "crash" } & CrashSeen)
  | { readonly kind: "damage"; readonly text: string }
  /**
   * What the queue held at a stop, and what was found afterwards. With no `found`, all persistent messages survived.
   */
  | { readonly kind: "recovery"; readonly before: spec.Queue; readonly found?: readonly spec.Received[] | undefined };

export interface Sight {
  readonly moments: readonly Moment[];
  /** The states that the queue may be in after the step or, if an answer broke a promise, just before that answer. */
  readonly states: readonly spec.Queue[];
  readonly isRuledOut: boolean;
  /** The key of the call whose answer was ruled out, if it is known. */
  readonly culprit?: number | undefined;
  /** Crashes yet to strike, each after `left` more disk operations. */
  readonly armed?: readonly { readonly by: CrashSeen["by"]; readonly left: number }[] | undefined;
  readonly isDiskFull?: boolean | undefined;
  /** Why the row has no model. */
  readonly unmodelled?: "closed" | "inFlight" | "fault" | "large" | "paging" | undefined;
  /**
   * The engine's stats when they were compared with the row's model. With `isBehind`, the step made calls after that.
   */
  readonly compared?: { readonly stats: QueueStats; readonly isBehind: boolean } | undefined;
  /** A crash in an earlier step kept this one from running. */
  readonly isSkipped?: boolean | undefined;
}

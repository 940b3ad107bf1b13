import type { Trace } from "../trace/schema.js";
import type { Failure, SeedResult } from "./engine/result.js";

/** Why something that was not waived could not be checked. */
export interface Unjudged {
  /** Runs that give the same text are reported once. */
  readonly reason: string;
  /** What the user can do about it. */
  readonly wayOut: string;
}

/** The result of one run. With no `finding`, `failure` or `unjudged`, every check passed. */
export interface Outcome extends SeedResult {
  /** A broken promise that has no trace. */
  readonly failure?: Failure | undefined;
  readonly unjudged?: readonly Unjudged[] | undefined;
  /** What the reader of a report must be told, such as what was waived. Repeats are dropped. */
  readonly notes?: readonly string[] | undefined;
  /** Printed below the failure. */
  readonly explanation?: string | undefined;
  /** The calls and answers of a run that failed, as text. It is saved beside the trace. */
  readonly history?: string | undefined;
}

export interface Replay {
  readonly signal: AbortSignal;
  /** The failure that is being shrunk. A run may skip the checks that cannot show it. */
  readonly seeking: Failure;
  /** Where to save evidence, such as a crash image. Given only for the final replays of the shrunk trace. */
  readonly out?: string | undefined;
}

/**
 * What a campaign checks: the engine's profiles, or someone's queue. Each worker of a campaign opens its own, and makes
 * one call at a time. Once a call's signal aborts, its result is ignored and the subject is not called again.
 */
export interface Subject {
  runSeed(seed: number, signal: AbortSignal): Promise<Outcome>;
  /** One attempt. The campaign does the repeating. */
  replay(trace: Trace, replay: Replay): Promise<Outcome>;
}

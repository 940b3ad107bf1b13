import type { DEFAULTS } from "../../impl/index.js";
import type { QueueStats } from "../../impl/types.js";
import type { Effects } from "../drivers/engine/effects.js";
import type { Call } from "../drivers/engine/history.js";
import type { Ledger } from "../drivers/engine/ledger.js";
import type { Io } from "../drivers/engine/meter.js";

export type Settings = Record<keyof typeof DEFAULTS, number>;

/** All that happened between one idle moment and the next, on a disk that works. Usually that is one call. */
export interface Observation {
  readonly calls: readonly Call[];
  /** The calls were made back to back, with no disk operation finishing among them. */
  readonly isOneTurn: boolean;
  /** Waits that an abort ended. Each may have read for a message that it then left alone. */
  readonly aborts: number;
  /** After the calls. */
  readonly ledger: Ledger;
  readonly effects: Effects;
  readonly before: QueueStats;
  readonly stats: QueueStats;
  readonly io: Io;
  /** With the memory limit as it is now. */
  readonly settings: Settings;
  readonly lowestMemoryLimit: number;
  /** The most gaps that there can be among the ids that the open recovered. */
  readonly gaps: number;
}

export const includes = ({ calls }: Observation, ...kinds: Call["kind"][]): boolean =>
  calls.some(({ kind }) => kinds.includes(kind));

/** Later calls may have undone whatever an earlier one promised. */
export const endsWith = ({ calls }: Observation, kind: Call["kind"]): boolean => calls.at(-1)?.kind === kind;

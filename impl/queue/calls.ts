import type { Breather } from "./breather.js";
import type { Executor } from "./executor.js";
import type { Upkeep } from "./upkeep.js";

/** What every call goes through. */
export interface Calls {
  readonly executor: Executor;
  readonly breather: Breather;
  readonly upkeep: Upkeep;
}

import type { ChunkPool } from "../files/chunks.js";
import type { Directory } from "../files/directory.js";
import type { Spares } from "../files/spares.js";
import type { WriteBehind } from "../files/write-behind.js";
import type { Shelf } from "./blocks/shelf.js";
import type { Catalog } from "./indexing/catalog.js";
import type { Delta } from "./indexing/delta.js";
import type { Ids } from "./journal/ids.js";
import type { Journal } from "./journal/journal.js";
import type { Liveness } from "./journal/liveness.js";
import type { Marks } from "./journal/marks.js";
import type { Reclaimer } from "./reclaiming/reclaimer.js";
import type { Log } from "./writing/log.js";
import type { Spill } from "./writing/spill.js";

/** The parts of a store. Recovery builds them, and afterwards only the store may use them. */
export interface Recovered {
  readonly directory: Directory;
  readonly ids: Ids;
  readonly liveness: Liveness;
  readonly marks: Marks;
  readonly journal: Journal;
  readonly segments: Shelf;
  readonly log: Log;
  readonly spill: Spill;
  readonly indexPool: ChunkPool;
  readonly indexOutput: WriteBehind;
  readonly catalog: Catalog;
  readonly delta: Delta;
  readonly reclaimer: Reclaimer;
  readonly spares: Spares;
}

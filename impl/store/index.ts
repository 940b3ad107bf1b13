/** All that the lanes and the queue may know of the store. */
export type { Block } from "./blocks/block.js";
export { type Move, RUN_BYTES, Run } from "./blocks/run.js";
export { RunList } from "./blocks/run-list.js";
export { DeltaCursor } from "./indexing/delta-cursor.js";
export { Held, type HeldState } from "./journal/held.js";
export { allocate, copyOf, Slabs } from "./reading/body-memory.js";
export { HeldReader } from "./reading/held-reader.js";
export { Reader } from "./reading/reader.js";
export { RecordCursor } from "./reading/record-cursor.js";
export { scavengeIfDue } from "./reading/scavenge.js";
export { recover } from "./recovery/recover.js";
export type { HeldRegister, MarkRegister, Placement, Store } from "./store.js";

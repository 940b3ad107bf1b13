/** All that the lanes and the queue may know of the store. */
export type { Block } from "./blocks/block.js";
export { RUN_BYTES, Run } from "./blocks/run.js";
export { RunList } from "./blocks/run-list.js";
export { DeltaCursor } from "./indexing/delta-cursor.js";
export type { Liveness } from "./journal/liveness.js";
export type { Marks } from "./journal/marks.js";
export { Taken, type TakenState } from "./journal/taken.js";
export { allocate, copyOf, LEAST_LONE_BYTES, Slabs } from "./reading/body-memory.js";
export { Reader } from "./reading/reader.js";
export { RecordCursor } from "./reading/record-cursor.js";
export { TakenReader } from "./reading/taken-reader.js";
export { recover } from "./recovery/recover.js";
export type { Placement, Store } from "./store.js";

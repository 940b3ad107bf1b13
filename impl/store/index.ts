/** All that the lanes and the queue may know of the store. */
export type { Block } from "./blocks/block.js";
export { RUN_BYTES, Run, UNKNOWN_SIZE } from "./blocks/run.js";
export { RunList } from "./blocks/run-list.js";
export type { Liveness } from "./journal/liveness.js";
export { Taken } from "./journal/taken.js";
export { allocate, copyOf } from "./reading/body-memory.js";
export { Reader } from "./reading/reader.js";
export { RecordCursor } from "./reading/record-cursor.js";
export { recover } from "./recovery/recover.js";
export type { Store } from "./store.js";

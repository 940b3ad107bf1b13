/** All that the operations may know of the store: work on a queue's files without opening the queue. */
export type { Fill } from "../reclaiming/pack.js";
export { LockedQueue } from "./locked-queue.js";
export { type Part, Salvage } from "./salvage.js";
export { Scan, type Selection } from "./scan.js";
export type { Segment } from "./segment.js";
export { type Verified, verifyFiles } from "./verify.js";

/** All that the operations may know of the store: work on a queue's files without opening the queue. */
export type { Mark } from "../../format/change.js";
export type { JournalState } from "../../format/journal.js";
export { surveyWithoutLeftovers } from "./leftovers.js";
export { queueNames } from "./listing.js";
export { LockedQueue } from "./locked-queue.js";
export { type Part, planParts } from "./plan.js";
export { allBut, setOf, union } from "./ranges.js";
export { Salvage } from "./salvage.js";
export { Scan, type Selection } from "./scan.js";
export { type Survey, survey } from "./survey.js";

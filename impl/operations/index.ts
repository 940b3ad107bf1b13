export { type Inspection, inspectQueue } from "./inspect.js";
export type { LostIds } from "./losses.js";
export { type Repair, repairQueue } from "./repair.js";
export type { Finding } from "./survey.js";

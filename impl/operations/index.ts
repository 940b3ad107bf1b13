export { type Inspection, inspectQueue } from "./inspect.js";
export { type Repair, repairQueue } from "./repair.js";

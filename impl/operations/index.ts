export { type Inspection, inspectQueue } from "./inspect.js";
export { dropMessages, type EditOptions, reviveMessages } from "./messages/edit.js";
export { exportQueue, type PeekOptions, peekQueue } from "./messages/export.js";
export { type Import, type ImportOptions, importQueue } from "./messages/import.js";
export { isText, printable } from "./messages/printable.js";
export { type Repair, repairQueue } from "./repair.js";

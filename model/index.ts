// The rules of the variable queue, as pure functions on plain data. Read the files in this order:
// queue (states and lanes), step, delivery, paging, durability.
export * from "./delivery.js";
export * from "./durability.js";
export * from "./paging.js";
export * from "./queue.js";
export * from "./step.js";

// The variable queue, as pure functions on plain data. Read lanes/ in this order: queue, step, delivery, paging,
// parking, durability. It refines `spec`, which says what any queue owes.
export * from "./lanes/delivery.js";
export * from "./lanes/durability.js";
export * from "./lanes/paging.js";
export * from "./lanes/parking.js";
export * from "./lanes/queue.js";
export * from "./lanes/step.js";
export * as spec from "./spec/index.js";

// What any queue owes: a plain list, with no lanes. Read the files in this order: calls, queue, moves, fetch, stop.
// Delays, deadlines, burial and lasting attempts are in time and standing.
export * from "./breach.js";
export * from "./calls.js";
export * from "./moves.js";
export * from "./queue.js";
export * from "./standing.js";
export * from "./stop.js";
export * from "./time.js";
export * as tree from "./tree.js";

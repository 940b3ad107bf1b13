// What any queue owes: a plain list, with no lanes. Read the files in this order: calls, queue, moves, fetch, stop.
export * from "./breach.js";
export * from "./calls.js";
export * from "./moves.js";
export * from "./queue.js";
export * from "./stop.js";
export * as tree from "./tree.js";

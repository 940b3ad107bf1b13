export { DAMAGE_KINDS, type Damage, damageFile, exportDirectory } from "./at-rest.js";
export { Hang } from "./errors.js";
export { FAULT_KINDS, type Fault, type FaultKind, type Operation } from "./faults.js";
export { FIRST_WALL_MS } from "./kernel.js";
export { type Crash, type MachineOptions, SimulatedMachine } from "./machine.js";
export type { SimulatedProcess } from "./process.js";
export { FILLERS, PATTERNS, type Survival } from "./survival.js";
export { suspensionMs } from "./suspension.js";

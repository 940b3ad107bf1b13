import type { Plant } from "../plant.js";
import { COSTS } from "./costs.js";
import { DELIVERY } from "./delivery.js";
import { FAULTS } from "./faults.js";
import { LANES } from "./lanes.js";
import { RECOVERY } from "./recovery.js";
import { SYNCS } from "./syncs.js";
import { TIME } from "./time.js";

export const PLANTS: readonly Plant[] = [...LANES, ...DELIVERY, ...SYNCS, ...RECOVERY, ...FAULTS, ...COSTS, ...TIME];

export { COSTS, PENDING_LIMIT_BYTES } from "./costs.js";
export type { Disk, DiskFile, DiskLock, OpenOptions } from "./disk.js";
export { QueueError, type QueueErrorCode } from "./errors.js";
export { openQueue } from "./open.js";
export {
  type Finding,
  type Inspection,
  inspectQueue,
  type LostIds,
  type Repair,
  repairQueue,
} from "./operations/index.js";
export { realDisk } from "./real-disk.js";
export { DEFAULTS } from "./settings.js";
export type * from "./types.js";

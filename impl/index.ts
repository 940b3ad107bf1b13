export { COSTS, PENDING_LIMIT_BYTES } from "./costs.js";
export { QueueError, type QueueErrorCode } from "./errors.js";
export type { Disk, DiskFile, DiskLock, LockOptions, OpenOptions, TimerOptions } from "./files/disk.js";
export { realDisk } from "./files/real-disk.js";
export * from "./operations/index.js";
export { openQueue } from "./queue/open.js";
export { DEFAULTS } from "./queue/settings.js";
export type * from "./types.js";

// varq/check: the suite as a library, for a user's own tests.

export { UsageError } from "./common/exit.js";
export type { Counts, Failure, RunResult } from "./drivers/engine/result.js";
export type { TargetDelivery, TargetModule, TargetQueue } from "./drivers/target/contract.js";
export { type Server, startServer } from "./drivers/target/server.js";
export type { Event, History } from "./history/index.js";
export { BrokenPromiseError, fuzz, type ReplayOptions, replay, UnjudgedError } from "./search/campaign/assertions.js";
export type { FuzzReport } from "./search/campaign/campaign.js";
export type { CampaignFailure } from "./search/campaign/follow-up.js";
export type { FuzzOptions } from "./search/campaign/options.js";
export { describeCampaign } from "./search/campaign/summary.js";
export type { Step, Trace } from "./trace/schema.js";

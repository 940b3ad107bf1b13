// varq/check: the suite as a library, for a user's own tests.
export { BrokenPromiseError, fuzz, type ReplayOptions, replay } from "./campaign/assertions.js";
export type { CampaignFailure, FuzzReport } from "./campaign/campaign.js";
export type { FuzzOptions } from "./campaign/options.js";
export { describeCampaign } from "./campaign/summary.js";
export { UsageError } from "./cli/exit.js";
export type { Counts, Failure, RunResult } from "./run/result.js";
export type { TargetDelivery, TargetModule, TargetQueue } from "./target/contract.js";
export type { Step, Trace } from "./trace/schema.js";

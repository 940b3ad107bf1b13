import { randomInt } from "node:crypto";
import { availableParallelism } from "node:os";
import { z } from "zod";
import { UsageError } from "../../common/exit.js";
import { FILE_SYSTEMS, type FileSystem } from "../../disk/recorded/replica.js";
import { type Waiver, waiversSchema } from "../../drivers/target/contract.js";
import { PROFILE_NAMES } from "./profiles.js";
import { MAX_SEED, type Shard } from "./seeds.js";

export const DEFAULT_SECONDS = 30;
export const DEFAULT_OUT = "traces";
export const MAX_JOBS = 1024;
const YEAR_SECONDS = 365 * 24 * 3600;

export interface FuzzOptions {
  /** From 0 to 2^32 - 1. Default: a fresh one. */
  readonly seed?: number | undefined;
  /** Seconds after which no run starts. Default: 30, or no limit if `runs` is given. */
  readonly time?: number | undefined;
  /** Runs in the whole campaign, over all its shards. */
  readonly runs?: number | undefined;
  readonly shard?: Shard | undefined;
  /** Default: all of them. */
  readonly profiles?: readonly string[] | undefined;
  /** Worker processes. Default: one for each core. */
  readonly jobs?: number | undefined;
  /** A module that opens another queue, to check in place of the engine. */
  readonly target?: string | undefined;
  /** For a target: what the file system promises. Default "posix". */
  readonly fs?: FileSystem | undefined;
  /** For a target: waivers in addition to its own. A saved trace keeps them. */
  readonly waive?: readonly Waiver[] | undefined;
  /** Where a failing trace is saved. Default `traces`. */
  readonly out?: string | undefined;
  /** Aborting ends the campaign at once, with what it has reached. */
  readonly signal?: AbortSignal | undefined;
}

/** The options, checked, and with their defaults. */
export interface Plan extends FuzzOptions {
  readonly seed: number;
  readonly shard: Shard;
  readonly profiles: readonly string[];
  readonly jobs: number;
  readonly out: string;
  /** No `time` was given, so the first runs may outlast the default. Otherwise a slow target would never finish one. */
  readonly finishesFirstRuns: boolean;
}

const schema = z
  .strictObject({
    seed: z.int().min(0).max(MAX_SEED),
    time: z.number().positive().max(YEAR_SECONDS),
    runs: z.int().min(1).max(MAX_SEED),
    shard: z
      .strictObject({ index: z.int(), count: z.int() })
      .refine(({ index, count }) => index >= 1 && index <= count, "Expected i/n with i from 1 to n"),
    profiles: z.array(z.enum(PROFILE_NAMES)).min(1),
    jobs: z.int().min(1).max(MAX_JOBS),
    target: z.string().min(1),
    fs: z.enum(FILE_SYSTEMS),
    waive: waiversSchema,
    out: z.string().min(1),
    signal: z.instanceof(AbortSignal),
  })
  .partial();

export function planOf(options: FuzzOptions): Plan {
  const { error } = schema.safeParse(options);
  if (error)
    throw new UsageError(
      error.issues.map(({ path, message }) => `${String(path[0] ?? "options")}: ${message}`).join("\n"),
    );
  const { seed = randomInt(MAX_SEED), time, runs, shard = { index: 1, count: 1 }, target, profiles, jobs } = options;
  if (target === undefined && options.fs !== undefined)
    throw new UsageError("fs: only a target has a choice of file system.");
  if (target === undefined && options.waive !== undefined) throw new UsageError("waive: only a target has waivers.");
  if (target !== undefined && profiles !== undefined) {
    throw new UsageError("Profiles are for the engine. A target has its own traces.");
  }
  if (runs !== undefined && runs < shard.index) {
    throw new UsageError(`Shard ${shard.index}/${shard.count} has no run: the ${runs} runs are shared by all shards.`);
  }
  return {
    ...options,
    seed,
    shard,
    time: time ?? (runs === undefined ? DEFAULT_SECONDS : undefined),
    finishesFirstRuns: time === undefined,
    profiles: PROFILE_NAMES.filter((name) => profiles?.includes(name) ?? target === undefined),
    jobs: Math.min(jobs ?? availableParallelism(), runs ?? Infinity),
    out: options.out ?? DEFAULT_OUT,
  };
}

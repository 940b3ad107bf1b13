export const MAX_SEED: number = 2 ** 32 - 1;

/** Part `index` of `count`, from 1. */
export interface Shard {
  readonly index: number;
  readonly count: number;
}

/** Odd, so that a campaign repeats no seed; and large, so that campaigns 1 and 2 do not share nearly all their runs. */
const STRIDE = 0x9e3779b1;

/**
 * The seeds of a shard's runs, out of a campaign of `runs`. The first run's seed is the campaign's own, so
 * `--seed S --runs 1` repeats any one run.
 */
export function* seedsOf(campaignSeed: number, shard: Shard, runs: number = MAX_SEED + 1): Generator<number> {
  for (let run = shard.index - 1; run < runs; run += shard.count) yield (campaignSeed + Math.imul(run, STRIDE)) >>> 0;
}

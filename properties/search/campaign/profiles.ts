import { Draw } from "../../disk/draw.js";
import { realKills } from "../../drivers/kill/real-kills.js";
import type { Outcome, Subject } from "../../drivers/subject.js";
import { nowRunning } from "../../drivers/watchdog.js";
import { PROFILES } from "../profiles.js";
import { runOnce } from "../run-once.js";

export interface CampaignProfile {
  readonly name: string;
  readonly about: string;
  /** How often it is drawn. Profiles whose runs are long weigh less, in the proportions of `npm test`. */
  readonly weight: number;
  run(seed: number): Promise<Outcome>;
}

export const CAMPAIGN_PROFILES: readonly CampaignProfile[] = [
  ...PROFILES.map((profile) => ({ ...profile, weight: profile.fixedSeeds })),
  { name: "kills", about: "a process on the real disk is killed under load", weight: 3, run: realKills },
];

export const PROFILE_NAMES: readonly string[] = CAMPAIGN_PROFILES.map(({ name }) => name);

/** The seed alone decides, so that no run depends on the clock, the number of cores or the shard. */
export function profileOf(seed: number, names: readonly string[]): CampaignProfile {
  const chosen = CAMPAIGN_PROFILES.filter(({ name }) => names.includes(name));
  let ticket = new Draw(seed).below(chosen.reduce((sum, { weight }) => sum + weight, 0));
  for (const profile of chosen) {
    ticket -= profile.weight;
    if (ticket < 0) return profile;
  }
  throw new RangeError(`no profile among [${names.join(", ")}]`);
}

export function engineSubject(names: readonly string[]): Subject {
  return {
    async runSeed(seed) {
      const { name, run } = profileOf(seed, names);
      nowRunning(undefined);
      const outcome = await run(seed);
      return { ...outcome, counts: { ...outcome.counts, [`${name} runs`]: 1 } };
    },
    replay: (trace) => runOnce(trace),
  };
}

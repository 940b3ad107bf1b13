import { shrinkFinding } from "../run/profiles.js";
import type { Finding } from "../run/result.js";
import { type Outcome, profileOf } from "./profiles.js";

// Set here and not by the pool, or tsx would start with an empty cache.
process.env.TMPDIR = process.env.VARQ_SCRATCH;
// Ctrl-C reaches the whole process group. The campaign answers it, and then ends its workers.
process.on("SIGINT", () => {});
process.on("disconnect", () => process.exit());

export async function runSeed({ seed, profiles }: { seed: number; profiles: readonly string[] }): Promise<Outcome> {
  const profile = profileOf(seed, profiles);
  const outcome = await profile.run(seed);
  return { ...outcome, counts: { ...outcome.counts, [`${profile.name} runs`]: 1 } };
}

export function shrink(finding: Finding): Promise<Finding> {
  return shrinkFinding(finding);
}

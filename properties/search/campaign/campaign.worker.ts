import type { Finding } from "../../drivers/engine/result.js";
import { SHRINK_SECONDS, shrinkFinding } from "../profiles.js";
import { type Outcome, profileOf } from "./profiles.js";

// Set here and not by the pool, or tsx would start with an empty cache.
process.env.TMPDIR = process.env.VARQ_SCRATCH;
// Ctrl-C reaches the whole process group. The campaign answers it, and then ends its workers.
process.on("SIGINT", () => {});
process.on("disconnect", () => process.exit());

export interface Run {
  readonly seed: number;
  readonly profiles: readonly string[];
  readonly cutOffSeconds?: number | undefined;
}

/** The cut-off is timed here, so that a run which spins cannot pass for one that is only long. */
export function runSeed({ seed, profiles, cutOffSeconds }: Run): Promise<Outcome> {
  const profile = profileOf(seed, profiles);
  const cutOff: Outcome = { counts: { "runs cut off by the time budget": 1 }, isCutOff: true };
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Outcome>((resolve, reject) => {
    if (cutOffSeconds !== undefined) timer = setTimeout(resolve, cutOffSeconds * 1000, cutOff);
    profile
      .run(seed)
      .then((ran) => resolve({ ...ran, counts: { ...ran.counts, [`${profile.name} runs`]: 1 } }), reject);
  }).finally(() => clearTimeout(timer));
}

export interface Shrunk {
  readonly finding: Finding;
  readonly isCutOff: boolean;
}

export async function shrink(found: Finding): Promise<Shrunk> {
  const deadline = AbortSignal.timeout(SHRINK_SECONDS * 1000);
  return { finding: await shrinkFinding(found, deadline), isCutOff: deadline.aborted };
}

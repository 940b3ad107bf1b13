import { randomInt } from "node:crypto";
import { addCounts } from "../../drivers/engine/result.js";
import { describeFinding, saveFinding } from "../../search/campaign/report.js";
import { PROFILES, shrinkFinding } from "../../search/profiles.js";
import { FOUND } from "./saved-traces.js";

const FRESH_SHARE = 0.05;
/** A profile with fewer has runs so long that a fresh one could cost more than all the rest. */
const MANY_SEEDS = 40;

/** Runs a profile's fixed seeds and, outside CI, some fresh ones. Gives the counts of the fixed seeds alone. */
export async function fuzzProfile(name) {
  const profile = PROFILES.find((candidate) => candidate.name === name);
  const counts = await runSeeds(profile, 0, profile.fixedSeeds);
  if (!process.env.CI && profile.fixedSeeds >= MANY_SEEDS) {
    const [first, runs] = [randomInt(2 ** 31), Math.ceil(profile.fixedSeeds * FRESH_SHARE)];
    console.log(`${name}: seeds 0 to ${profile.fixedSeeds - 1}, then ${runs} from the fresh seed ${first}`);
    await runSeeds(profile, first, runs);
  }
  return counts;
}

async function runSeeds(profile, first, runs) {
  const total = {};
  for (let seed = first; seed < first + runs; seed++) {
    const { counts, finding, unjudged } = await profile.run(seed);
    addCounts(total, counts);
    if (unjudged && !finding) throw new Error(`Seed ${seed} of the profile "${profile.name}": ${unjudged[0].reason}`);
    if (finding === undefined) continue;
    const unshrunk = await saveFinding(finding, FOUND);
    const shrunk = await shrinkFinding(finding);
    const report = describeFinding(shrunk, await saveFinding(shrunk, FOUND, unshrunk));
    throw new Error(`Seed ${seed} of the profile "${profile.name}" breaks a promise.\n${report}\n`);
  }
  return total;
}

/** Prints the counts whose names match. */
export function printCounts(title, counts, pattern) {
  const shown = Object.entries(counts).filter(([name]) => pattern.test(name));
  console.log(`${title}: ${shown.map(([name, count]) => `${count.toLocaleString("en-US")} × ${name}`).join(", ")}`);
}

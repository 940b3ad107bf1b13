import { readFileSync } from "node:fs";
import { openTarget } from "../../search/target/target.js";
import { shrink } from "../../trace/generate/shrink.js";

export async function withTarget(file, use, settings = {}) {
  const target = await openTarget(file, settings);
  return use(target).finally(() => target.close());
}

/** Runs seeds until one fails, and shrinks that trace. Gives its last failing run. */
export async function hunt(target, firstSeed, seeds) {
  for (let seed = firstSeed; seed < firstSeed + seeds; seed++) {
    let last = await target.runSeed(seed);
    if (!last.finding) continue;
    await shrink(last.finding, async (trace) => {
      const outcome = await target.replay(trace, { seeking: last.finding.failure });
      if (outcome.finding?.failure.promise === last.finding.failure.promise) last = outcome;
      return outcome.finding?.failure;
    });
    return { ...last, seeds: seed - firstSeed + 1 };
  }
}

export function manualExample() {
  return /```js\n(.*?)```/s.exec(readFileSync(new URL("../../../docs/own-queue.md", import.meta.url), "utf8"))[1];
}

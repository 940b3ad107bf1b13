import { openTarget } from "../../drivers/target/index.js";

export async function withTarget(file, use, settings = {}) {
  const target = await openTarget(file, settings);
  return use(target).finally(() => target.close());
}

export async function firstFinding(target, seeds) {
  for (const seed of seeds) {
    const { finding } = await target.runSeed(seed);
    if (finding) return finding;
  }
}

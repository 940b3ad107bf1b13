import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { describeStep } from "../../trace/steps.js";
import { FLAWS } from "../targets/file-queue.mjs";
import { firstFinding, withTarget } from "../targets/harness.js";

const home = mkdtempSync(join(tmpdir(), "varq-flaws-"));
afterAll(() => rmSync(home, { recursive: true }));

const FIRST_SEEDS = [1000, 2000, 3000, 4000, 5000];
const LONGEST_SHRUNK_TRACE = 5;

test.each(FLAWS)("%s is caught and shrunk from each of five seeds", async (flaw) => {
  const file = join(home, `${flaw}.mjs`);
  const fixture = new URL("../targets/file-queue.mjs", import.meta.url);
  writeFileSync(file, `import { fileQueue } from "${fixture}"; export default fileQueue("${flaw}");`);
  const runs = [];
  for (const first of FIRST_SEEDS) {
    const start = performance.now();
    const seeds = Array.from({ length: 200 }, (_, offset) => first + offset);
    const { trace } = await withTarget(file, async (target) => target.shrink(await firstFinding(target, seeds)));
    runs.push({ seconds: (performance.now() - start) / 1000, steps: trace.steps.map(describeStep) });
  }
  const [, , median, , slowest] = runs.toSorted((a, b) => a.seconds - b.seconds);
  console.log(`${flaw}: median ${median.seconds.toFixed(1)} s, slowest ${slowest.seconds.toFixed(1)} s`, median.steps);
  for (const { steps } of runs) expect(steps.length, steps.join("; ")).toBeLessThanOrEqual(LONGEST_SHRUNK_TRACE);
});

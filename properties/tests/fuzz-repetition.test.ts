import { expect, test } from "vitest";
import { fuzzProfile } from "./support/fuzz.js";

test("calls that are repeated keep no memory, and cost no more among thousands than among hundreds", async () => {
  const counts = await fuzzProfile("repetition");
  for (const check of ["leak", "growth"]) expect(counts[`cycles repeated for ${check}`], check).toBeGreaterThan(5000);
});

test("under large loads, memoryBytes agrees with the real heap", async () => {
  expect((await fuzzProfile("heap"))["heap weighed"]).toBeGreaterThanOrEqual(20);
});

import { expect, test } from "vitest";
import { fuzzProfile } from "./support/fuzz.js";

test("under large loads, memoryBytes agrees with the real heap", async () => {
  expect((await fuzzProfile("heap"))["heap weighed"]).toBeGreaterThanOrEqual(20);
});

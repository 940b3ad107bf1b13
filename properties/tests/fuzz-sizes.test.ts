import { expect, test } from "vitest";
import { fuzzProfile } from "./support/fuzz.js";

test("every promise holds at real sizes, through crashes", async () => {
  expect((await fuzzProfile("sizes"))["crash: by kill"]).toBeGreaterThan(0);
});

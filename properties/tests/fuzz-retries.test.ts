import { expect, test } from "vitest";
import { unreached } from "../drivers/engine/coverage.js";
import { TIME_GOALS } from "../promises/time.js";
import { fuzzProfile, printCounts } from "./support/fuzz.js";

test("headers, delays, deadlines and burial hold through paging, stops, faults and jumps of the clock", async () => {
  const counts = await fuzzProfile("retries");
  printCounts("retries", counts, /^(steps|traces|time: .*)$/);
  expect(unreached(counts, Object.keys(TIME_GOALS))).toEqual([]);
});

test.each([
  ["retries-crash-sweep", "crash images"],
  ["retries-fault-sweep", "faults swept"],
  ["retries-race-sweep", "races swept"],
])("so they do in the %s", async (profile, swept) => {
  const counts = await fuzzProfile(profile);
  expect(counts[swept]).toBeGreaterThan(30);
  expect(Object.keys(TIME_GOALS).some((goal) => counts[goal])).toBe(true);
});

test("a retry, a due time, a failed publish or a browse needs no later call to put it right", async () => {
  const counts = await fuzzProfile("last-words");
  for (const goal of ["time: a message revived", "time: a delay outlasted a crash", "a publish refused as FULL"])
    expect(counts[goal], goal).toBeGreaterThan(0);
});

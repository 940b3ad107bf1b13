import { expect, test } from "vitest";
import { coverageTable, unreached } from "../drivers/engine/coverage.js";
import { fuzzProfile, printCounts } from "./support/fuzz.js";

test("short traces hold", async () => {
  expect((await fuzzProfile("quick")).steps).toBeGreaterThan(200);
});

test("on a real directory the engine keeps in step with the model, through every state and hand-over", async () => {
  const counts = await fuzzProfile("real");
  console.log(coverageTable(counts));
  expect(unreached(counts)).toEqual([]);
  expect(counts["traces on the simulated disk"]).toBeUndefined();
});

test("on the simulated disk it does too, and its lanes are nearly always compared exactly", async () => {
  const counts = await fuzzProfile("lockstep");
  printCounts("lockstep", counts, /^(steps|traces|lanes .*|all five .*)$/);
  expect(unreached(counts)).toEqual([]);
  expect(counts["lanes compared exactly"]).toBeGreaterThan(10 * (counts["lanes not compared exactly"] ?? 0));
});

test("no call or timer does harm by overtaking a slow disk operation", async () => {
  const counts = await fuzzProfile("stalls");
  expect(counts["deadlines of acks checked"]).toBeGreaterThan(0);
  expect((await fuzzProfile("stall-pairs"))["crash images"]).toBeGreaterThan(100);
});

test("calls take effect in call order, whatever order the disk finishes in", async () => {
  const counts = await fuzzProfile("concurrency");
  printCounts("concurrency", counts, /^(steps|traces|calls in flight .*|a waiting .*)$/);
  expect(counts["calls in flight together"]).toBeGreaterThan(500);
  expect(counts["a waiting fetch or consumer served"]).toBeGreaterThan(100);
});

import { expect, test } from "vitest";
import { addCounts } from "../drivers/engine/result.js";
import { fuzzProfile, printCounts } from "./support/fuzz.js";

test("a crash between steps or within one leaves an outcome that the model allows", async () => {
  const counts = await fuzzProfile("crashes");
  printCounts("crashes", counts, /^(steps|traces|crash.*)$/);
  for (const kind of ["by power", "by kill", "with an operation in flight", "during an open"]) {
    expect(counts[`crash: ${kind}`], kind).toBeGreaterThan(50);
  }
});

test("so it does in a queue that has been killed hundreds of times", async () => {
  expect((await fuzzProfile("aged"))["crash: by kill"]).toBeGreaterThanOrEqual(300);
});

test("so does a crash at every disk operation, and again during the recovery", async () => {
  const counts = await fuzzProfile("crash-sweep");
  addCounts(counts, await fuzzProfile("burst-sweep"));
  printCounts("crash sweep", counts, /^(crash (images|points).*|live bodies .*|a file .*)$/);
  expect(counts["crash images"]).toBeGreaterThanOrEqual(10_000);
  expect(counts["crash images during a recovery"]).toBeGreaterThan(1000);
  expect(counts["crash images after a recovery"]).toBeGreaterThan(100);
  expect(counts["crash images opened on a real disk"]).toBeGreaterThan(10);
  for (const path of [
    "a file added",
    "a file deleted",
    "a dead file overwritten",
    "acks sharing a publish's sync",
    "live bodies moved by compaction",
  ]) {
    expect(counts[path], path).toBeGreaterThan(0);
  }
});

test("a call made at any disk operation of upkeep does no harm", async () => {
  const counts = await fuzzProfile("race-sweep");
  expect(counts["races swept"]).toBeGreaterThan(100);
});

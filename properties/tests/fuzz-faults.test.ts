import { expect, test } from "vitest";
import { DAMAGE_KINDS, FAULT_KINDS } from "../disk/index.js";
import { unreached } from "../drivers/engine/coverage.js";
import { WITHDRAWAL_GOALS } from "../promises/faults.js";
import { FULL_DISK_GOALS } from "../promises/full-disk.js";
import { fuzzProfile, printCounts } from "./support/fuzz.js";

const IO_FAULTS = FAULT_KINDS.filter((kind) => kind !== "flippedRead");

test.each(["faults", "fault-sweep"])("%s: each gives a typed error, no hang and no loss", async (profile) => {
  const counts = await fuzzProfile(profile);
  printCounts(profile, counts, /^(steps|traces|fault.*|opened on .*)$/);
  for (const kind of IO_FAULTS) expect(counts[`fault: ${kind}`], kind).toBeGreaterThan(0);
  if (profile === "faults") expect(counts["opened on a full disk"]).toBeGreaterThan(200);
});

test("a publish that is rejected behind a write that succeeded is withdrawn", async () => {
  const counts = await fuzzProfile("stall-faults");
  printCounts("stall-faults", counts, /^(steps|traces|a publish confirmed.*)$/);
  expect(unreached(counts, Object.keys(WITHDRAWAL_GOALS))).toEqual([]);
});

test("what an open had no room to compact, a flush compacts under the lanes", async () => {
  const counts = await fuzzProfile("sparse-backlog");
  printCounts("sparse-backlog", counts, /^(steps|traces|bodies in .*)$/);
  expect(unreached(counts, Object.keys(FULL_DISK_GOALS))).toEqual([]);
});

test("damage gives CORRUPT, never a wrong body or a silent gap", async () => {
  const counts = await fuzzProfile("damage");
  printCounts("damage", counts, /^(steps|traces|damage.*|fault.*|open refused)$/);
  for (const kind of DAMAGE_KINDS) expect(counts[`damage: ${kind}`], kind).toBeGreaterThan(0);
  expect(counts["fault: flippedRead"]).toBeGreaterThan(0);
  expect(counts["crash: by kill"], "after a kill, damage can pass for a torn tail").toBeUndefined();
});

test("the commands that work on a queue's files agree with an open", async () => {
  expect((await fuzzProfile("commands"))["copies examined by the commands"]).toBeGreaterThan(30);
});

test("a bit flipped after a crash loses nothing that was proven, and brings no ack back", async () => {
  expect((await fuzzProfile("crash-damage"))["crash: by kill"]).toBeGreaterThan(50);
});

// Each test shows the checker something wrong that the engine never does, and expects it to be noticed.
import { afterEach, expect, test, vi } from "vitest";
import { COSTS } from "../../impl/index.js";
import { Player } from "../drivers/engine/player.js";
import { copyOf } from "../drivers/engine/read-back.js";
import { judgeRepair } from "../drivers/engine/repair.js";
import { Rig } from "../drivers/engine/rig.js";
import { FAULTS } from "../promises/faults.js";
import { GaveUp } from "../promises/index.js";
import { MEMORY } from "../promises/memory.js";
import { NO_IO, NO_TROUBLE } from "../promises/observation.js";
import { READS, readsCheck } from "../promises/reads.js";
import { sweepCrashes } from "../search/crash-sweep.js";
import { sweepFaults } from "../search/fault-sweep.js";
import { sweepRaces } from "../search/race-sweep.js";

afterEach(() => vi.restoreAllMocks());

const EMPTY_TRACE = { version: 1, disk: "simulated", steps: [] };

async function played(...steps) {
  const player = new Player(EMPTY_TRACE);
  for (const step of steps) await player.play(step);
  return player;
}

test("reads that were made with no model are not there to spend later", () => {
  const stats = { expired: 0, ready: 9, unacked: 0, delayed: 0, dead: 0 };
  const fetching = (reads, lockstep?) => ({
    calls: [],
    published: [],
    delivered: [{ id: 0 }],
    before: stats,
    stats,
    aborts: 0,
    shortTakes: 0,
    trouble: NO_TROUBLE,
    settings: { readAheadBytes: 4096 },
    io: { ...NO_IO, reads },
    lockstep,
  });
  const needsNoRead = { retraced: { reads: { body: 0, index: 0 }, fellDue: 0 } };
  const check = readsCheck();
  check(fetching(1));
  check(fetching(1, needsNoRead));
  expect(() => check(fetching(1, needsNoRead))).toThrow(READS.asModelled);
});

test.each([
  ["fails", (copy) => copy.arm({ kind: "failedCall", times: Infinity }), FAULTS.repairable],
  ["hangs", (copy) => copy.stall(0), FAULTS.noHang],
])("a repair that %s breaks a promise", async (_, spoil, promise) => {
  const { rig, lifecycle } = await played({ op: "publish", size: 10 });
  const copy = copyOf(rig.machine, rig.directory);
  spoil(copy);
  await expect(judgeRepair(copy, lifecycle.ending(), {})).rejects.toMatchObject({ promise });
});

test.each(Object.entries({ sweepCrashes, sweepFaults, sweepRaces }))(
  "%s is unjudged if its first run is",
  async (_, sweep) => {
    vi.spyOn(Player.prototype, "playClosingChecks").mockRejectedValueOnce(new GaveUp("too many states"));
    expect((await sweep(EMPTY_TRACE)).unjudged).toHaveLength(1);
  },
);

test.each([
  ["no fault", undefined, 0],
  ["a fault that did not cause its error", "full", 0],
  ["a fault that caused its error", "failedCall", 1],
])("opening a missing file, with %s", async (_, kind, failures) => {
  const rig = new Rig(EMPTY_TRACE);
  if (kind) rig.simulated.arm({ kind });
  await expect(rig.simulated.settle(rig.spawn().open("/missing", { mode: "read" }))).rejects.toThrow();
  expect(rig.trouble.hasFailed).toBe(failures > 0);
  expect(rig).toMatchObject({ failures, lastFailureMs: failures > 0 ? 0 : -Infinity });
});

test("messages that were buried and are gone excuse no memory", async () => {
  const count = 200;
  const player = await played(
    { op: "publishBatch", sizes: [1], count },
    { op: "fetchBatch", max: count },
    { op: "bury", count },
    { op: "revive", all: true },
    { op: "drain" },
    { op: "restart" },
  );
  const { queue } = player.lifecycle.session.client;
  const stats = queue.stats();
  vi.spyOn(queue, "stats").mockReturnValue({ ...stats, memoryBytes: (count / 2) * COSTS.markBytes });
  await expect(player.play({ op: "fetch" })).rejects.toMatchObject({ promise: MEMORY.count });
});

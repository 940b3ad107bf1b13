// Random runs of bad luck: commands that are killed or fail, with damage and power losses between them.
import fc from "fast-check";
import { damageTo } from "./format-damage.js";
import { fixtureMachine } from "./queues.js";
import { compacted, stopped } from "./small-queue.js";

/** Each gives a machine with a sound queue that is not in use. */
export const STARTS = {
  closed: async () => (await stopped("close", { acked: [0] })).machine,
  killed: async () => (await stopped("kill", { acked: [0] })).machine,
  "killed in a compaction": async () => (await compacted()).listed,
  "closed, in format 1": () => fixtureMachine("closed"),
  "killed, in format 1": () => fixtureMachine("killed"),
};

/** The changes after which each command may be stopped: a kind of call, then a part of the path. "" is any change. */
const MOMENTS = {
  repair: [
    "write packed",
    "write packed",
    "sync packed",
    "remove packed",
    "remove packed",
    "write reserve",
    "rename",
    "",
  ],
  import: ["write", "sync", "rename", "rename", ""],
  drop: [""],
  open: ["rename", "remove", ""],
};

const sometimes = (percent, arbitrary) =>
  fc.oneof({ weight: 100 - percent, arbitrary: fc.constant(undefined) }, { weight: percent, arbitrary });

const flip = fc.record({
  of: fc.constantFrom("log", "same", "same"),
  nth: fc.nat(50),
  kind: fc.constant("flip"),
  at: fc.nat(3000),
});
const lostJournal = fc.constant({ of: "journal", nth: 0, kind: "delete" });
const damage = fc.oneof(flip, flip, lostJournal, damageTo("log", "packed", "packed", "journal"));

const roundOf = (command, damagePercent) =>
  fc.record({
    damage: sometimes(damagePercent, damage),
    command: fc.constant(command),
    stop: sometimes(
      85,
      fc.record({
        by: fc.constantFrom("kill", "kill", "kill", "kill", "failure"),
        after: fc.constantFrom(...MOMENTS[command]),
        // Counted from the last such change.
        nth: fc.oneof(fc.constant(0), fc.nat(20)),
      }),
    ),
    powerLoss: sometimes(25, fc.nat(1000)),
  });

const round = fc.oneof(
  { weight: 6, arbitrary: roundOf("repair", 65) },
  { weight: 2, arbitrary: roundOf("import", 0) },
  { weight: 1, arbitrary: roundOf("open", 0) },
  { weight: 1, arbitrary: roundOf("drop", 0) },
);

/** After the rounds come one more damage and a repair that is left to finish. */
export const mishaps = fc.record({
  start: fc.constantFrom(...Object.keys(STARTS)),
  rounds: fc.array(round, { minLength: 1, maxLength: 6, size: "max" }),
  damage: sometimes(70, damage),
  isSetAsideUnreadable: fc.boolean(),
});

const LOST_JOURNAL = { of: "journal", nth: 0, kind: "delete" };
const flipIn = (nth) => ({ of: "log", nth, kind: "flip", at: 0 });
const killed = (command, after, nth = 0) => ({ command, stop: { by: "kill", after, nth } });

/** Shrunk failures that a short search may miss. */
export const RARE_MISHAPS = [
  // A synced copy was deleted while its twin was only in the cache.
  {
    start: "closed",
    rounds: [
      { damage: LOST_JOURNAL, ...killed("repair", "write packed") },
      { damage: flipIn(2), ...killed("repair", "write packed") },
    ],
  },
  // Deleted copies returned from a power loss as another queue's files.
  {
    start: "killed, in format 1",
    rounds: [
      { damage: flipIn(0), ...killed("repair", "write packed"), powerLoss: 0 },
      { damage: LOST_JOURNAL, ...killed("repair", "remove packed", 3) },
    ],
  },
  // A file in set-aside was replaced by a more damaged one.
  {
    start: "closed",
    rounds: [{ damage: flipIn(0), ...killed("repair", "rename", 2) }],
    damage: { ...flipIn(0), at: 400 },
  },
  // The same, if the rename of the new file lands before that of the old one.
  {
    start: "closed",
    rounds: [
      { damage: LOST_JOURNAL, ...killed("repair", "", 1) },
      { damage: flipIn(0), ...killed("repair", "write packed") },
    ],
    damage: LOST_JOURNAL,
  },
  // A repair published an import that was killed just before its journal took effect.
  { start: "closed", rounds: [killed("import", "rename", 2)], damage: flipIn(0) },
].map((plan) => [plan]);

// Random queues with random damage, and what a repair owes each of them.
import { basename } from "node:path";
import { setImmediate } from "node:timers/promises";
import fc from "fast-check";
import { walkFrames } from "../../../impl/files/scan.js";
import { parseName } from "../../../impl/format/names.js";
import { openQueue } from "../../../impl/index.js";
import { DAMAGE_KINDS, damageFile, SimulatedMachine } from "../../disk/index.js";
import { bodyFor } from "../../drivers/kill/bodies.js";
import { contentsOf, DIRECTORY, KILL, kindOf, visit } from "./stocked-queue.js";

/** The simulated disk never turns the event loop, so the watchdog would take a long search for a hang. */
export const turnEventLoop = () => setImmediate();

const round = fc.record({
  sizes: fc.array(fc.constantFrom(0, 20, 20, 100, 300, 700), { minLength: 1, maxLength: 6 }),
  persistent: fc.constantFrom(true, true, true, true, false),
  fetched: fc.constantFrom(0, 0, 0, 0, 3, 12),
  keptEvery: fc.constantFrom(2, 5, 1000),
});

export const damageTo = (...kinds) =>
  fc.record({
    of: fc.constantFrom(...kinds),
    nth: fc.nat(50),
    kind: fc.constantFrom(...DAMAGE_KINDS),
    at: fc.oneof(fc.nat(60), fc.nat(3000), fc.nat(3000)),
    bytes: fc.constantFrom(8, 512, undefined),
  });

export const scenario = fc.record({
  seed: fc.nat(),
  pageEntries: fc.constantFrom(1, 4, 2048),
  rounds: fc.array(round, { minLength: 1, maxLength: 24, size: "max" }),
  stop: fc.constantFrom("close", "close", "kill", "power", "mid-compaction"),
  damages: fc.array(damageTo("log", "log", "log", "packed", "journal", "index"), { minLength: 1, maxLength: 3 }),
});

/** Rare by chance: a message is in two files, and the journal or one of the two is damaged. */
export const DUPLICATES = [0, 1].flatMap((seed) =>
  ["journal", "log", "packed"].map((of) => [
    {
      seed,
      pageEntries: 4,
      rounds: Array(4).fill({ sizes: [20, 700, 700], persistent: true, fetched: 3, keptEvery: 3 }),
      stop: "mid-compaction",
      damages: [{ of, nth: 0, kind: "zero", at: 40, bytes: 8 }],
    },
  ]),
);

/** Gives the stopped machine, and the body of every id that was given out. */
async function stoppedQueue({ seed, pageEntries, rounds, stop }) {
  const machine = new SimulatedMachine({ seed });
  const queue = await openQueue(DIRECTORY, { disk: machine.spawn(), segmentBytes: 1024, memoryLimit: 0, pageEntries });
  const bodies = new Map();
  const compacting = [];
  // A packed file beside its sources: first before the journal lists it, and then after.
  machine.watch(({ kind, path }) => {
    const isMoment = (kind === "sync" && kindOf(path) === "packed") || (kind === "remove" && compacting.length % 2);
    if (isMoment && stop === "mid-compaction") compacting.push(machine.image(KILL));
  });
  for (const { sizes, persistent, fetched, keptEvery } of rounds) {
    const batch = sizes.map((size, at) => bodyFor(bodies.size + at, size));
    for (const [at, id] of (await queue.publishBatch(batch, { persistent })).entries()) bodies.set(id, batch[at]);
    if (fetched > 0) queue.ack((await queue.fetchBatch(fetched)).map(({ id }) => id).filter((id) => id % keptEvery));
    await queue.flush();
  }
  if (stop === "close") await queue.close();
  const stopped = compacting[seed % compacting.length] ?? machine.image({ by: stop === "power" ? stop : "kill", seed });
  return { machine: stopped, bodies };
}

async function blocksOf(path, bytes) {
  const blocks = [];
  const source = { name: parseName(basename(path)), read: async ([into], at) => bytes.copy(into, 0, at) };
  await walkFrames(source, { from: 0, to: bytes.length, visit: (header) => blocks.push(header) > 0 });
  return blocks;
}

/** `owed` is what the undamaged queue delivers, and `untouched` the ids in blocks that the damage missed. */
export async function damagedQueue(plan) {
  const { machine, bodies } = await stoppedQueue(plan);
  const owed = (await visit(machine.image(KILL))).found.map(({ id }) => id);
  const before = contentsOf(machine);
  for (const { of, nth, ...damage } of plan.damages) {
    const paths = machine.files().filter(({ path }) => kindOf(path) === of);
    if (paths.length > 0) damageFile(machine, paths[nth % paths.length].path, damage);
  }
  const after = contentsOf(machine);
  const harmed = [...before.keys()].filter((path) => !after.get(path)?.equals(before.get(path)));
  const untouched = new Set();
  for (const [path, bytes] of before) {
    if (!["log", "packed"].includes(kindOf(path))) continue;
    for (const { offset, length, firstId, count } of await blocksOf(path, bytes)) {
      if (
        !after
          .get(path)
          ?.subarray(offset, offset + length)
          .equals(bytes.subarray(offset, offset + length))
      )
        continue;
      for (let id = firstId; id < firstId + count; id++) untouched.add(id);
    }
  }
  const newestLog = [...before.keys()]
    .filter((path) => kindOf(path) === "log" && before.get(path).length > 0)
    .sort((a, b) => parseName(basename(a)).number - parseName(basename(b)).number)
    .at(-1);
  return { machine, bodies, owed, untouched, harmed, newestLog };
}

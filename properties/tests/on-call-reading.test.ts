import seedrandom from "seedrandom";
import { describe, expect, test } from "vitest";
import { exportQueue, openQueue, peekQueue } from "../../impl/index.js";
import { damageFile } from "../disk/index.js";
import { browseCopy, bySource, collect, exported, mixedQueue, peek } from "./support/on-call.js";
import { failure, fingerprint, fixtureCopy, fixtureMessages, simulatedQueue } from "./support/queues.js";
import { bodyOf, pathsOf, stopped } from "./support/small-queue.js";
import { DIRECTORY } from "./support/stocked-queue.js";

const idsOf = (messages) => messages.map(({ id }) => id);

async function peekUntilError(machine) {
  const ids = [];
  try {
    for await (const { id } of peekQueue(DIRECTORY, { disk: machine.spawn() })) ids.push(id);
    return { ids };
  } catch (error) {
    return { ids, error };
  }
}

test.each(["close", "kill"])("after a %s it shows what the engine would, with no call that writes", async (stop) => {
  const machine = await mixedQueue(stop);
  const found = await bySource((from) => peek(machine, from));
  expect(new Set(machine.log.map(({ kind }) => kind))).toEqual(new Set(["list", "open", "size", "read", "close"]));
  expect(machine.handles()).toEqual([]);
  expect([idsOf(found.dead), idsOf(found.delayed), found.ready.length]).toEqual([[1, 2], [3, 20], 25]);
  expect(found).toEqual(await browseCopy(machine));
});

test("a message that has fallen due is ready, and neither an expired nor a transient one is shown", async () => {
  const { queue, machine } = await simulatedQueue();
  for (const options of [{ delayMs: 50 }, { ttlMs: 50 }, { persistent: false }]) await queue.publish("", options);
  expect(idsOf(await peek(machine))).toEqual([1]);
  await machine.idle(50);
  expect(await bySource((from) => peek(machine, from))).toEqual({
    ready: await collect(queue.browse()).then((all) => all.filter(({ persistent }) => persistent)),
    delayed: [],
    dead: [],
  });
  expect(idsOf(await peek(machine))).toEqual([0]);
});

test.each(["closed", "killed"])("a %s queue of format 1 is read whole, and left as it was", async (stop) => {
  const { directory } = await fixtureCopy(stop);
  const before = await fingerprint(directory);
  expect(await collect(peekQueue(directory))).toMatchObject(await fixtureMessages());
  expect(await fingerprint(directory)).toEqual(before);
});

test("a peek at the first or the dead messages reads little of a long queue", async () => {
  const { queue, machine } = await simulatedQueue({ segmentBytes: 2 ** 16 });
  await queue.publishBatch(Array(2000).fill(Buffer.alloc(1000)));
  await queue.bury((await queue.fetch()).id);
  await queue.close();
  for (const options of [{ limit: 1 }, { from: "dead" }]) {
    const start = machine.log.length;
    expect(await collect(peekQueue(DIRECTORY, { ...options, disk: machine.spawn() }))).toHaveLength(1);
    const logs = machine.log.slice(start).filter(({ kind, path }) => kind === "open" && path.endsWith(".log"));
    expect(logs).toHaveLength(1);
  }
});

test("an export holds no control character but its line feeds", async () => {
  const { queue, machine } = await simulatedQueue();
  const text = "\x1b[2J\x7f\x9b\u202e\u2066\u2028\r\né";
  await queue.publish(text, { headers: { [text]: text } });
  await queue.bury((await queue.fetch()).id, { reason: text });
  await queue.flush();
  const line = await exported(machine, "dead");
  expect(line).toMatch(/^[ -~é]+\n$/);
  expect(JSON.parse(line)).toMatchObject({ body: text, reason: text, headers: { [text]: text } });
});

test("bad options are refused", async () => {
  for (const options of [{ limit: 0 }, { from: "buried" }, { dead: true }]) {
    await expect(collect(exportQueue(DIRECTORY, options))).rejects.toEqual(failure("BAD_ARGUMENT"));
  }
});

describe.each(["close", "kill"])("damage after a %s", (stop) => {
  test.each([
    ["a body", ({ harm }) => harm.body(3), [3]],
    ["a header", ({ harm }) => harm.header(2), [2]],
    ["two bodies of one file", ({ harm }) => [3, 5].map((id) => harm.body(id)), [3, 5]],
    ["a body in the newest log", ({ harm }) => harm.body(6), [6]],
    ["a missing log", ({ harm, logs }) => harm.remove(logs[1]), [3, 5]],
    ["a missing newest log", ({ harm, logs }) => harm.remove(logs[2]), [6, 7, 8]],
    ["a log cut short", ({ harm, logs, block }) => harm.cut(logs[0], 2 * block), [2]],
    ["a missing journal", ({ harm, journal }) => harm.remove(journal), [1, 2, 3, 5, 6, 7, 8]],
  ])("to %s is reported, after the other messages", async (_, damage, lost) => {
    const queue = await stopped(stop);
    damage(queue);
    expect(await peekUntilError(queue.machine)).toEqual({
      ids: [1, 2, 3, 5, 6, 7, 8].filter((id) => !lost.includes(id)),
      error: failure("CORRUPT"),
    });
  });

  test("to an acked message hides nothing", async () => {
    const { machine, harm } = await stopped(stop);
    harm.body(4);
    expect(await peekUntilError(machine)).toEqual({ ids: [1, 2, 3, 5, 6, 7, 8] });
  });
});

test("a journal that has lost its end is reported", async () => {
  const { machine, journal } = await stopped("kill", { acked: [], segmentBytes: 1024 });
  machine.replaceFile(
    pathsOf(machine, "log")
      .at(-1)
      .replace(/\/\d+-/, "/999-"),
    Buffer.from("later"),
  );
  expect((await peekUntilError(machine)).error).toEqual(failure("CORRUPT", "lost its end"));
  damageFile(machine, journal, { kind: "zero", at: 0, bytes: 64 });
  expect((await peekUntilError(machine)).error).toEqual(failure("CORRUPT", "is damaged"));
});

test("while the queue is busy, each message that stays is shown once, and no damage is reported", async () => {
  let vanished = 0;
  for (let seed = 0; seed < 12; seed++) {
    const random = seedrandom(`${seed}`);
    const options = { segmentBytes: 1024, pageEntries: 4 };
    let { queue, machine } = await simulatedQueue(options);
    const live = new Set();
    const publish = async () => {
      const id = await queue.publish(bodyOf(0, 20 + Math.floor(200 * random())));
      live.add(id);
    };
    // Some messages stay for long, so that their files are compacted again and again.
    async function work() {
      for (let count = 0; count < 6; count++) await publish();
      for (const { id } of await queue.fetchBatch(7)) {
        if (id % 5 === 0) continue;
        live.delete(id);
        queue.ack(id);
      }
      await queue.flush();
      if (random() > 0.1) return;
      await queue.close();
      queue = await openQueue(DIRECTORY, { ...options, disk: machine.spawn() });
    }
    while (live.size < 30) await publish();

    // The owner works between the reader's operations, and during them.
    const process = machine.spawn();
    const slowed = (target) =>
      new Proxy(target, {
        get: (_, name) => {
          if (!["list", "open", "read", "size"].includes(name)) return target[name]?.bind?.(target);
          return async (...args) => {
            if (random() < 0.12) await work();
            const [result] = await Promise.allSettled([target[name](...args), random() < 0.04 && work()]);
            if (result.status === "fulfilled") return name === "open" ? slowed(result.value) : result.value;
            vanished++;
            throw result.reason;
          };
        },
      });
    machine.shuffle(seed);
    for (let round = 0; round < 4; round++) {
      const before = [...live];
      const shown = idsOf(await collect(peekQueue(DIRECTORY, { disk: slowed(process) })));
      expect(shown).toEqual([...new Set(shown)].sort((a, b) => a - b));
      expect(shown).toEqual(expect.arrayContaining(before.filter((id) => live.has(id))));
    }
  }
  expect(vanished).toBeGreaterThan(0);
});

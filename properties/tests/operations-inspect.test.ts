// What docs/operations.md says of inspect, where a wrong verdict is easy to come by.
import { basename } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { inspectQueue } from "../../impl/index.js";
import { idsOf } from "./support/economy.js";
import { simulatedQueue } from "./support/queues.js";
import { compacted, inspect, pathsOf, stopped } from "./support/small-queue.js";
import { DIRECTORY, KILL } from "./support/stocked-queue.js";

test("it opens files only to read them, and leaves out those of others", async () => {
  const { machine } = await stopped("kill");
  const alone = await inspect(machine);
  machine.replaceFile(`${DIRECTORY}/notes.txt`, Buffer.from("mine"));
  const disk = machine.spawn();
  const open = vi.spyOn(disk, "open");
  expect(await inspectQueue(DIRECTORY, disk)).toEqual(alone);
  expect(new Set(open.mock.calls.map(([, { mode }]) => mode))).toEqual(new Set(["read"]));
});

test("the bytes of bodies leave out headers, delays and deadlines", async () => {
  const { machine, queue } = await simulatedQueue();
  for (const options of [{}, { headers: { a: "b" } }, { delayMs: 9999 }, { ttlMs: 9999 }])
    await queue.publish("abc", options);
  await queue.close();
  expect(await inspect(machine)).toMatchObject({ messages: 4, bodyBytes: 12 });
});

test("segments are listed in the order of their messages", async () => {
  const { finished: machine } = await compacted();
  const paths = [...pathsOf(machine, "packed"), ...pathsOf(machine, "log")];
  expect((await inspect(machine)).segments.map(({ file }) => `${DIRECTORY}/${file}`)).toEqual(paths);
});

test("a log that was made but never listed is no sign of a lost journal", async () => {
  const { machine, logs } = await stopped("close");
  const file = basename(logs[0]).replace(/^\d+/, "99");
  machine.replaceFile(`${DIRECTORY}/${file}`, Buffer.alloc(0));
  expect(await inspect(machine)).toMatchObject({ healthy: true, mendedOnOpen: [{ file }] });
});

test("lasting damage to the journal of a queue in use is reported", async () => {
  const { machine, harm, open } = await stopped("close");
  await open();
  harm.journal("varq");
  const file = basename(pathsOf(machine, "journal")[0]);
  expect(await machine.settle(inspect(machine))).toMatchObject({ inUse: true, damage: [{ file }] });
});

test.each(["first", "second"])("what one pass alone sees is no damage, if the %s look finds an owner", async (look) => {
  const { machine, logs } = await stopped("close");
  const disk = machine.spawn();
  const lock = vi.spyOn(disk, "lock");
  if (look === "second") lock.mockResolvedValueOnce({ release: async () => {} });
  lock.mockResolvedValueOnce(undefined);
  machine.watch(({ kind, path }) => {
    if (kind !== "read" || path !== logs[0]) return;
    machine.arm({ kind: "flippedRead" });
    machine.watch(undefined);
  });
  expect(await inspectQueue(DIRECTORY, disk)).toMatchObject({ healthy: true, inUse: true, lost: [] });
  expect(machine.log.filter(({ fault }) => fault)).toMatchObject([{ path: logs[0] }]);
});

test.each(["close", "flush"])(
  "an owner that comes in mid-inspection and calls %s is not taken for a fault",
  async (call) => {
    const { machine: closed, open } = await stopped("close");
    for (let moment = 0, opens = 1; moment < opens; moment++) {
      const machine = closed.image(KILL);
      const disk = machine.spawn();
      const openFile = disk.open.bind(disk);
      opens = 0;
      disk.open = async (...file) => {
        if (opens++ === moment) {
          const queue = await open(machine);
          await queue.publish("more");
          queue.ack(idsOf(await queue.fetchBatch(4)));
          await queue[call]();
        }
        return openFile(...file);
      };
      expect(await inspectQueue(DIRECTORY, disk), `at open ${moment}`).toMatchObject({
        healthy: true,
        lost: [],
        mendedOnOpen: [],
      });
    }
  },
);

describe("while the owner replaces its journal", () => {
  async function inUse() {
    const { machine, open } = await stopped("close");
    await open();
    return { machine, disk: machine.spawn() };
  }

  test.each(["vanishes", "looks damaged"])("one that %s at any one look is looked at again", async (mishap) => {
    for (let moment = 0, looks = 1; moment < looks; moment++) {
      const { machine, harm, journal } = await stopped("close");
      const whole = machine.readFile(journal);
      const disk = machine.spawn();
      const openFile = disk.open.bind(disk);
      looks = 0;
      disk.open = (path, options) => {
        machine.replaceFile(journal, whole);
        if (path === journal && looks++ === moment) {
          if (mishap === "vanishes") return Promise.reject(Object.assign(new Error("gone"), { code: "ENOENT" }));
          harm.journal("put");
        }
        return openFile(path, options);
      };
      expect(await inspectQueue(DIRECTORY, disk)).toMatchObject({ healthy: true, messages: 7 });
    }
  });

  test("a log that is newer than the journal is no damage, and a loss that passes is not listed", async () => {
    const { machine, disk } = await inUse();
    const [log] = pathsOf(machine, "log");
    machine.replaceFile(`${DIRECTORY}/99-00000000.log`, Buffer.alloc(50, 1));
    machine.watch(({ kind, path }) => {
      if (kind !== "read" || path !== log) return;
      machine.arm({ kind: "flippedRead" });
      machine.watch(undefined);
    });
    expect(await inspectQueue(DIRECTORY, disk)).toMatchObject({ healthy: true, messages: 7, lost: [] });
  });
});

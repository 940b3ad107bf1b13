// Files that are not the queue's own: a user's, another queue's, and backups that are copied over it.
import { basename } from "node:path";
import { describe, expect, test } from "vitest";
import { openQueue } from "../../impl/index.js";
import { SimulatedMachine } from "../disk/index.js";
import { idsOf } from "./support/economy.js";
import { failure, fixtureMachine, textsIn } from "./support/queues.js";
import { bodyOf, harmsTo, inspect, pathsOf, repair, stopped } from "./support/small-queue.js";
import { contentsOf, DIRECTORY, KILL, kindOf } from "./support/stocked-queue.js";

const KINDS = ["journal", "log", "packed", "index", "spill", "pages"];
const NAMES = ["1-20240115", "99-20240115", "1-20240115-20240116"].flatMap((stem) =>
  KINDS.map((kind) => `${stem}.${kind}`),
);
const open = (machine) => openQueue(DIRECTORY, { disk: machine.spawn(), segmentBytes: 1024, pageEntries: 2 });
const read = (machine) => textsIn(DIRECTORY, { disk: machine.spawn() });

describe("a user's files, though named like a queue's,", () => {
  const theirs = new Map(
    NAMES.map((name, nth) => [`${DIRECTORY}/${name}`, Buffer.from("mine ".repeat(nth % 5 ? 99 : 0))]),
  );

  test("are no queue", async () => {
    for (const [path, bytes] of theirs) {
      const machine = new SimulatedMachine();
      machine.replaceFile(path, bytes);
      for (const use of [open, inspect, repair])
        await expect(use(machine), path).rejects.toEqual(failure("NOT_A_QUEUE"));
      expect(contentsOf(machine)).toEqual(new Map([[path, bytes]]));
    }
  });

  test.each(["close", "kill"])("outlive a repair and an open after a %s, and hinder neither", async (stop) => {
    const { machine, harm } = await stopped(stop, { acked: [] });
    for (const file of theirs) machine.replaceFile(...file);
    harm.body(0);
    await repair(machine);
    expect(await read(machine)).toHaveLength(8);
    expect([...contentsOf(machine)]).toEqual(expect.arrayContaining([...theirs]));
  });
});

test("a repair knows a file for the queue's though its start and the journal are gone", async () => {
  const machine = await fixtureMachine("closed");
  const [harm, log] = [harmsTo(machine), pathsOf(machine, "log")[1]];
  harm.zeroStart(log);
  harm.remove(pathsOf(machine, "journal")[0]);
  expect((await repair(machine)).damage).toContainEqual({ file: basename(log), problem: "is damaged at byte 0" });
});

describe.each(["close", "kill"])("over a queue that ended in a %s", async (stop) => {
  /** Each round acks what is there, and leaves new messages. Gives an image from each, open and closed. */
  async function history(machine, rounds) {
    const images = [];
    for (let round = 0; round < rounds; round++) {
      const queue = await open(machine);
      queue.ack(idsOf(await queue.fetchBatch(Infinity)));
      await queue.flush();
      for (let nth = 0; nth < 5; nth++) await queue.publish(bodyOf(`${rounds}.${round}.${nth}`));
      const running = machine.image(KILL);
      await queue.close();
      images.push({ kill: running, close: machine.image(KILL) });
    }
    return images;
  }

  const own = await history(await fixtureMachine("closed"), 3);
  const another = await history(new SimulatedMachine({ seed: 1 }), 5);

  test.each([
    ["an older backup", own[0].close],
    ["an older snapshot", own[1].kill],
    ["its backup in format 1", await fixtureMachine("closed")],
    ["a younger queue", another[0].close],
    ["an older queue", another[4].kill],
  ])("%s is refused untouched, unless nothing of it or of the queue is lost", async (_, backup) => {
    const [owed, restored] = [await read(own[2][stop].image(KILL)), await read(backup.image(KILL))];
    const isOwn = !another.some((images) => Object.values(images).includes(backup));
    for (const kinds of [undefined, ["journal"], ["log", "packed"], ["journal", "log", "packed"]]) {
      const machine = own[2][stop].image(KILL);
      for (const file of contentsOf(backup)) if (kinds?.includes(kindOf(file[0])) ?? true) machine.replaceFile(...file);
      const before = contentsOf(machine);
      const { healthy } = await inspect(machine);
      if (healthy) {
        // A kill can itself leave files of acked messages behind.
        expect([stop, isOwn, kinds]).toEqual(["kill", true, ["log", "packed"]]);
        expect(await read(machine)).toEqual(owed);
        continue;
      }
      for (const use of [open, repair]) await expect(use(machine), `${kinds}`).rejects.toEqual(failure("CORRUPT"));
      expect(contentsOf(machine)).toEqual(before);
    }
    expect(restored).not.toEqual(owed);
  });
});

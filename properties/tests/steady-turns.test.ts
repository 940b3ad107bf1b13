// A turn takes a message and publishes one. Its ack rides in the log's write, and its log may be a reused file.
import { expect, test } from "vitest";
import { dropMessages, reviveMessages } from "../../impl/index.js";
import { damageFile } from "../disk/index.js";
import { peek } from "./support/on-call.js";
import { simulatedQueue, texts } from "./support/queues.js";
import { bodyOf, inspect, pathsOf, repair } from "./support/small-queue.js";
import { DIRECTORY, KILL } from "./support/stocked-queue.js";

const LOSING_ALL = { by: "power", seed: 0, survival: { sectors: "none", lengths: "none", names: "none" } };

async function turn(queue, body) {
  queue.ack((await queue.fetch()).id);
  await Promise.all([queue.publish(body), queue.flush()]);
}

test("a power loss after any turn leaves just the backlog, also in a reused file", async () => {
  const { queue, machine, open } = await simulatedQueue({ segmentBytes: 1024 });
  await queue.publishBatch([bodyOf(0), bodyOf(1)]);
  let hadSpare = false;
  for (let id = 2; id < 30; id++) {
    await turn(queue, bodyOf(id));
    const reopened = await open(machine.image(LOSING_ALL));
    expect(texts(await reopened.fetchBatch(10))).toEqual([bodyOf(id - 1), bodyOf(id)]);
    await machine.idle();
    hadSpare ||= pathsOf(machine, "spare").length > 0;
  }
  expect(hadSpare).toBe(true);
});

test("no flipped bit in the log brings back an ack that rode in it", async () => {
  const { queue, machine, open } = await simulatedQueue({ segmentBytes: 1024 });
  await queue.publishBatch(["acked", "kept"]);
  const [[log], [journal]] = [pathsOf(machine, "log"), pathsOf(machine, "journal")];
  const journalBefore = machine.readFile(journal);
  await turn(queue, "last");
  expect(machine.readFile(journal)).toEqual(journalBefore);
  const end = machine.readFile(log).findLastIndex((byte) => byte !== 0) + 4;
  for (let at = 0; at < end; at++) {
    const image = machine.image(KILL);
    damageFile(image, log, { kind: "flip", at });
    await repair(image);
    expect(texts(await (await open(image)).fetchBatch(10)), `byte ${at}`).not.toContain("acked");
  }
});

test("the on-call commands know of an ack that rode in the log, though the journal still marks its message", async () => {
  const { queue, machine, open } = await simulatedQueue();
  await queue.publishBatch(["acked", "dropped", "kept"]);
  await queue.bury((await queue.fetch()).id);
  await queue.flush();
  await queue.revive();
  const [journal] = pathsOf(machine, "journal");
  const journalBefore = machine.readFile(journal);
  await turn(queue, "last");
  expect(machine.readFile(journal)).toEqual(journalBefore);

  const image = machine.image(LOSING_ALL);
  const options = () => ({ disk: image.spawn() });
  expect(texts(await peek(image))).toEqual(["dropped", "kept", "last"]);
  expect(await inspect(image)).toMatchObject({ messages: 3 });
  expect(await reviveMessages(DIRECTORY, undefined, options())).toBe(0);
  await expect(dropMessages(DIRECTORY, 0, options())).rejects.toMatchObject({ code: "UNKNOWN_DELIVERY" });
  await dropMessages(DIRECTORY, 1, options());
  expect(texts(await (await open(image)).fetchBatch(10))).toEqual(["kept", "last"]);
});

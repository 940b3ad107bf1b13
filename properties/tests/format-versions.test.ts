import { rm } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { inspectQueue, openQueue, repairQueue } from "../../impl/index.js";
import { editFile, failure, fingerprint, fixtureCopy, fixtureMachine, fixtureMessages } from "./support/queues.js";
import { DIRECTORY } from "./support/stocked-queue.js";

test.each([
  ["closed", { pageEntries: 4 }],
  ["closed", {}],
  ["killed", { pageEntries: 4 }],
])("a %s queue in format 1 opens with the options %j, and takes more", async (stop, options) => {
  const { directory, pathsOf } = await fixtureCopy(stop);
  for (const kind of ["journal", "log", "packed", "index"]) expect(pathsOf(kind)).not.toEqual([]);
  // An open would quietly rebuild an index that it could no longer read.
  const { damage, mendedOnOpen } = await inspectQueue(directory);
  expect([...damage, ...mendedOnOpen.filter(({ problem }) => problem.includes("rebuilt"))]).toEqual([]);

  const messages = await fixtureMessages();
  await using queue = await openQueue(directory, options);
  const id = await queue.publish("new");
  const deliveries = await queue.fetchBatch(Infinity);
  expect(deliveries.map(({ id, body }) => ({ id, body }))).toEqual([...messages, { id, body: Buffer.from("new") }]);
  expect(id).toBeGreaterThan(messages.at(-1).id);
  expect([deliveries[0].redelivered, deliveries.at(-2).redelivered]).toEqual([true, stop === "killed"]);
});

test.each([
  ["closed", undefined],
  ["killed", undefined],
  ["closed", { kind: "full" }],
  ["killed", { kind: "full", refusesWhole: true }],
])("a %s queue in format 1 is whole wherever its upgrade is cut off, with the fault %j", async (stop, fault) => {
  const [machine, messages, images] = [await fixtureMachine(stop), await fixtureMessages(), []];
  if (fault) machine.arm(fault);
  machine.watch(({ kind }) => {
    if (/^(list|size|read|close)$/.test(kind)) return;
    images.push(machine.image({ by: images.length % 3 ? "power" : "kill", seed: images.length }));
  });
  await (await openQueue(DIRECTORY, { disk: machine.spawn(), segmentBytes: 2048, pageEntries: 4 })).close();
  expect(images.length).toBeGreaterThan(5);
  for (const [nth, image] of [...images, machine].entries()) {
    await using queue = await openQueue(DIRECTORY, { disk: image.spawn(), segmentBytes: 2048 });
    const found = await queue.fetchBatch(Infinity);
    expect(
      found.map(({ id, body }) => `${id} ${body}`),
      `image ${nth}`,
    ).toEqual(messages.map(({ id, body }) => `${id} ${body}`));
  }
});

test.each([true, false])("a newer format is refused untouched, if it has a lock file (%s)", async (hasLock) => {
  const { directory, pathsOf } = await fixtureCopy("killed");
  await editFile(pathsOf("journal").at(-1), (bytes) => bytes.write("varq 12\n"));
  if (!hasLock) await rm(join(directory, "varq.lock"));
  const before = await fingerprint(directory);
  for (const use of [openQueue, inspectQueue, repairQueue]) {
    await expect(use(directory)).rejects.toEqual(failure("UNSUPPORTED_FORMAT", "format 12", "Upgrade varq"));
  }
  expect(await fingerprint(directory)).toEqual(before);
});

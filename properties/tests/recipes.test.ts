// Runs the code in the manual itself, so that it cannot go stale.
import { expect, onTestFinished, test, vi } from "vitest";
import * as varq from "../../impl/index.js";
import { PACKAGE_ROOT } from "../search/campaign/paste.js";
import { importBlock } from "./support/manual.js";
import { realQueue, temporaryDirectory, texts } from "./support/queues.js";

test("the README's first example delivers its message, and leaves the queue closed and empty", async () => {
  const log = vi.spyOn(console, "log").mockImplementation(() => {});
  const directory = await temporaryDirectory();
  process.chdir(directory);
  onTestFinished(() => {
    process.chdir(PACKAGE_ROOT);
    log.mockRestore();
  });
  await importBlock("README.md", "varq");
  expect(log.mock.calls).toEqual([["resize cat.png"]]);
  expect(await varq.inspectQueue("jobs")).toMatchObject({ inUse: false, messages: 0 });
});

test("the spool keeps the newest messages, also when they are added all at once", async () => {
  const { openSpool } = await importBlock("docs/recipes.md", "A spool");
  const { queue, add } = await openSpool(await temporaryDirectory(), 3);
  await queue.setMemoryLimit(0);
  for (const body of "abcd") await add(body);
  const held = await queue.fetch();
  await Promise.all([..."efghij"].map(add));
  await queue.requeue(held.id);
  expect(texts(await queue.fetchBatch(9))).toEqual([..."bhij"]);
  await queue.close();
});

test("the metrics are numbers, each under its type", async () => {
  const { metrics } = await importBlock("docs/recipes.md", "Metrics");
  const { queue } = await realQueue();
  await queue.publishBatch(["a", "b", "c"]);
  await queue.bury((await queue.fetch()).id);
  expect(metrics(queue)).toMatch(/^(# TYPE (\w+) (gauge|counter)\n\2 [\d.]+\n)+$/);
  expect(metrics(queue)).toMatch(/ready_messages 2\n.*dead_messages 1\n.*published_total 3\n/s);
});

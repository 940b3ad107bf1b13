// Runs the code in the manual itself, so that it cannot go stale.
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import * as varq from "../../impl/index.js";
import { PACKAGE_ROOT } from "../search/campaign/paste.js";
import { realQueue, simulatedQueue, temporaryDirectory, texts } from "./support/queues.js";

const ENGINE = join(PACKAGE_ROOT, "impl/index.ts");

/** The first `js` block after a heading, as a module whose "varq" is this checkout's engine. */
async function importBlock(page, heading) {
  const markdown = await readFile(join(PACKAGE_ROOT, page), "utf8");
  const [, code] = new RegExp(`# ${heading}.*?\`\`\`js\\s(.*?)\`\`\``, "s").exec(markdown);
  const file = join(await temporaryDirectory(), "block.js");
  await writeFile(file, code.replace('from "varq"', `from ${JSON.stringify(ENGINE)}`));
  return import(file);
}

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

test("a message that keeps failing becomes a dead letter, and one that recovers does not", async () => {
  const { work } = await importBlock("docs/recipes.md", "Dead letters");
  const [{ queue }, { queue: deadLetters }] = [await realQueue(), await realQueue()];
  await queue.publishBatch(["poison", "flaky", "fine"]);
  const controller = new AbortController();
  const tried = [];
  function handle(body) {
    tried.push(body.toString());
    if (tried.length < 5) throw new Error("failed");
    if (body.toString() === "fine") controller.abort();
  }
  await work(queue, deadLetters, handle, { signal: controller.signal });
  expect(tried).toEqual(["poison", "poison", "poison", "flaky", "flaky", "fine"]);
  expect(queue.stats()).toMatchObject({ ready: 0, unacked: 0 });
  expect(texts(await deadLetters.fetchBatch(9))).toEqual(["poison"]);
});

test("the relay acks only what the broker has confirmed", async () => {
  const { relay } = await importBlock("docs/recipes.md", "Relaying");
  const { queue } = await simulatedQueue();
  const controller = new AbortController();
  const sent = [];
  const channelThat = (waitForConfirms) => ({
    assertQueue: async (name, options) => expect([name, options]).toEqual(["jobs", { durable: true }]),
    sendToQueue: (name, body, { persistent, messageId }) => sent.push(`${name} ${body} ${persistent} ${messageId}`),
    waitForConfirms,
  });
  await queue.publishBatch(["a", "b"]);
  const closing = channelThat(() => Promise.reject(new Error("channel closed")));
  await expect(relay(queue, closing, "jobs", controller.signal)).rejects.toThrow("channel closed");
  expect(queue.stats()).toMatchObject({ ready: 2, unacked: 0 });

  const confirming = channelThat(async () => controller.abort());
  await relay(queue, confirming, "jobs", controller.signal);
  expect(sent).toEqual(["jobs a true 0", "jobs b true 1", "jobs a true 0", "jobs b true 1"]);
  expect(queue.stats()).toMatchObject({ ready: 0, unacked: 0 });
});

// The manual's relay against a private node of Debian's rabbitmq-server. An unheard "error" event fails the run.
import { writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { expect, onTestFinished, test, vi } from "vitest";
import { installPeer } from "../../tools/bench/peers.js";
import { connectAmqp } from "../../tools/rabbitmq/amqp.js";
import { startRabbit } from "../../tools/rabbitmq/node.js";
import { importBlock } from "../support/manual.js";
import { realQueue, temporaryDirectory } from "../support/queues.js";

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });
const numbers = (count) => Array.from({ length: count }, (_, n) => `${n}`);

/** A broker with these settings, and the relay running from an empty queue into its queue "jobs". */
async function relaying(settings = "") {
  const home = await temporaryDirectory();
  let broker = await startRabbit(home, { settings });
  onTestFinished(() => broker.kill());
  const amqplib = createRequire(installPeer("amqplib")).resolve("amqplib");
  const { relay } = await importBlock("docs/recipes.md", "Relaying", { amqplib });
  const { queue } = await realQueue();
  const [controller, errors] = [new AbortController(), []];
  const onError = (error) => errors.push(error.message);
  const ended = relay(queue, broker.url, "jobs", { signal: controller.signal, retryMs: 50, onError });
  const stop = () => Promise.all([controller.abort(), ended]);
  onTestFinished(stop);

  async function onChannel(use) {
    const connection = await connectAmqp(broker.url);
    return use(await connection.createConfirmChannel()).finally(() => connection.close());
  }
  return {
    queue,
    errors,
    stop,
    onChannel,
    kill: () => broker.kill(),
    shutDown: () => broker.stop(),
    async restart() {
      broker = await startRabbit(home, { port: broker.port });
    },
    emptied: () => until(() => expect(queue.stats()).toMatchObject({ ready: 0, unacked: 0 })),
    /** Takes what the broker's queue holds now. */
    take: () =>
      onChannel(async (channel) => {
        const { messageCount } = await channel.assertQueue("jobs", { durable: true });
        const bodies = [];
        while (bodies.length < messageCount) bodies.push(`${(await channel.get("jobs", { noAck: true })).content}`);
        return bodies;
      }),
  };
}

test("nothing is lost when the broker's queue is deleted", async () => {
  const { queue, errors, emptied, onChannel, take } = await relaying();
  await queue.publish("before");
  await emptied();
  await onChannel((channel) => channel.deleteQueue("jobs"));
  await queue.publishBatch(numbers(1000));
  await emptied();
  expect(await take()).toEqual(numbers(1000));
  expect(errors).toEqual(["The broker has no queue named jobs"]);
});

test("nothing is lost when the broker is killed, under an idle relay and then with a batch in flight", async () => {
  const { queue, errors, emptied, kill, shutDown, restart, onChannel, take } = await relaying();
  // RabbitMQ can forget a durable queue, with its confirmed messages, if it is killed just after the declaration.
  await onChannel((channel) => channel.assertQueue("jobs", { durable: true }));
  await shutDown();
  await restart();
  const [first, ...rest] = numbers(10_000);
  await queue.publish(first);
  await emptied();
  errors.length = 0;
  await kill();
  await until(() => expect(errors).not.toEqual([]));

  await queue.publishBatch(rest);
  await restart();
  await until(() => expect(queue.stats().ready).toBeLessThan(9000));
  await kill();
  await until(() => expect(queue.stats().unacked).toBe(0));
  expect(queue.stats().ready).toBeGreaterThan(0);
  await restart();
  await emptied();
  const arrived = await take();
  expect(new Set(arrived)).toEqual(new Set(numbers(10_000)));
  expect(arrived.length).toBeLessThanOrEqual(10_000 + 256);
});

test("a queue that refuses all but 20 messages at a time gets each of them once", async () => {
  const definitions = `${await temporaryDirectory()}/definitions.json`;
  const policy = { "max-length": 20, overflow: "reject-publish" };
  await writeFile(
    definitions,
    JSON.stringify({
      vhosts: [{ name: "/" }],
      users: [{ name: "guest", password: "guest", tags: "" }],
      permissions: [{ user: "guest", vhost: "/", configure: ".*", write: ".*", read: ".*" }],
      policies: [{ vhost: "/", name: "small", pattern: "jobs", "apply-to": "queues", definition: policy }],
    }),
  );
  const { queue, errors, emptied, take } = await relaying(`load_definitions = ${definitions}`);
  await queue.publishBatch(numbers(300));
  const arrived = [];
  await until(async () => expect(arrived.push(...(await take()))).toBeGreaterThanOrEqual(300));
  await emptied();
  expect(arrived.sort()).toEqual(numbers(300).sort());
  expect(errors).toContain("message nacked");
});

test("a broker that blocks publishers is sent one batch, which a stop gives back", async () => {
  const { queue, stop } = await relaying("disk_free_limit.absolute = 1000000GB");
  await queue.publishBatch(numbers(1000));
  await until(() => expect(queue.stats().unacked).toBe(256));
  await stop();
  expect(queue.stats()).toMatchObject({ ready: 1000, unacked: 0 });
});

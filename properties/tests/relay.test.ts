// The manual's relay against a stand-in for amqplib. acceptance/relay.accept.ts runs it against RabbitMQ itself.
import { EventEmitter } from "node:events";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { importBlock } from "./support/manual.js";
import { realQueue, temporaryDirectory } from "./support/queues.js";

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 5 });

/** Starts the relay. On its first connection `misbehave` answers each message; later ones store and confirm it. */
async function relaying(bodies, misbehave) {
  const [stored, errors, connections] = [[], [], []];
  async function connect() {
    const answer = connections.length === 0 ? misbehave : ({ store }) => store();
    const unconfirmed = new Set();
    const channel = Object.assign(new EventEmitter(), {
      assertQueue: async (name, options) => expect([name, options]).toEqual(["jobs", { durable: true }]),
      sendToQueue(_name, body, options, callback) {
        unconfirmed.add(callback);
        const confirm = (error) => unconfirmed.delete(callback) && callback(error);
        const store = () => {
          if (options.persistent && unconfirmed.has(callback)) stored.push(`${options.messageId} ${body}`);
          confirm(null);
        };
        setImmediate(() => answer({ body: `${body}`, options, confirm, store, channel, connection }));
      },
    });
    const connection = Object.assign(new EventEmitter(), {
      createConfirmChannel: async () => channel,
      async close() {
        for (const callback of unconfirmed) callback(new Error("channel closed"));
        unconfirmed.clear();
        channel.emit("close");
        connection.emit("close");
      },
      die() {
        connection.emit("error", new Error("Unexpected close"));
        connection.close();
      },
    });
    connections.push(connection);
    return connection;
  }
  const amqplib = join(await temporaryDirectory(), "amqplib.js");
  await writeFile(amqplib, "export default {};");
  (await import(amqplib)).default.connect = connect;
  const { relay } = await importBlock("docs/recipes.md", "Relaying", { amqplib });
  const { queue } = await realQueue();
  await queue.publishBatch(bodies);
  const controller = new AbortController();
  const onError = (error) => errors.push(error.message);
  const ended = relay(queue, "amqp://broker", "jobs", { signal: controller.signal, retryMs: 1, onError });
  const stop = () => Promise.all([controller.abort(), ended]);
  onTestFinished(stop);
  const emptied = () => until(() => expect(queue.stats()).toMatchObject({ ready: 0, unacked: 0 }));
  return { queue, stored, errors, connections, stop, emptied };
}

test.each([
  [
    "has lost its queue",
    "The broker has no queue named jobs",
    ({ options, channel, confirm }) => {
      if (options.mandatory) channel.emit("return", {});
      confirm(null);
    },
  ],
  ["dies with a batch in flight", "Unexpected close", ({ connection }) => connection.die()],
  [
    "refuses one message",
    "nacked",
    ({ body, confirm, store }) => (body === "a" ? confirm(new Error("nacked")) : store()),
  ],
  [
    "closes the channel",
    "too large",
    ({ channel, connection }) => {
      channel.emit("error", new Error("too large"));
      connection.close();
    },
  ],
])("each message arrives once at a broker that %s", async (_, error, misbehave) => {
  const { stored, errors, emptied } = await relaying(["a", "b"], misbehave);
  await emptied();
  expect(stored.sort()).toEqual(["0 a", "1 b"]);
  expect(errors).toEqual([error]);
});

test("an idle relay notices that the broker has died, and connects again", async () => {
  const { connections, emptied } = await relaying(["a"], ({ store }) => store());
  await emptied();
  connections[0].die();
  await until(() => expect(connections).toHaveLength(2));
});

test("a broker that confirms nothing gets one batch, which a stop gives back", async () => {
  let sent = 0;
  const { queue, errors, stop } = await relaying(Array(300).fill("a"), () => sent++);
  await until(() => expect(sent).toBe(256));
  await stop();
  expect([sent, errors]).toEqual([256, []]);
  expect(queue.stats()).toMatchObject({ ready: 300, unacked: 0 });
});

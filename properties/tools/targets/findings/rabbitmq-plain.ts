// RabbitMQ's findings, with a plain client: the redelivery, or with the argument `kill` the lost queue. Run it with tsx.
import { mkdtempSync } from "node:fs";
import { type AmqpChannel, connectAmqp } from "../../rabbitmq/amqp.js";
import { startRabbit } from "../../rabbitmq/node.js";

async function session(dir: string, end: "stop" | "kill", use: (channel: AmqpChannel) => Promise<void>): Promise<void> {
  const node = await startRabbit(dir);
  const connection = (await connectAmqp(node.url)).on("error", () => {});
  await use((await connection.createConfirmChannel()).on("error", () => {})).finally(node[end]);
}

async function publish(channel: AmqpChannel, persistent: boolean): Promise<void> {
  await channel.assertQueue("q", { durable: true });
  channel.sendToQueue("q", Buffer.from("x"), { persistent });
  await channel.waitForConfirms();
}

const dir = mkdtempSync("/tmp/rabbitmq-");
if (process.argv[2] === "kill") {
  await session(dir, "kill", (channel) => publish(channel, true));
  await session(dir, "stop", async (channel) => console.log(await channel.checkQueue("q").catch(String)));
} else {
  await session(dir, "stop", (channel) => publish(channel, false));
  await session(dir, "stop", async (channel) => {
    await publish(channel, true);
    for (const fetch of ["first", "second"]) {
      const message = await channel.get("q");
      if (!message) throw new Error("The queue is empty.");
      console.log(`${fetch} fetch: redelivered is`, message.fields.redelivered);
      channel.nack(message, false, true);
    }
  });
}

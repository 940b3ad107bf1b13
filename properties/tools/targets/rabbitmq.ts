// A durable classic queue on a private RabbitMQ node. Each open boots the node, each close shuts it down,
// and a kill of this process is a SIGKILL for the node too.

import type { TargetModule } from "../../drivers/target/contract.js";
import { installPeer } from "../bench/peers.js";
import { connectAmqp } from "../rabbitmq/amqp.js";
import { startRabbit } from "../rabbitmq/node.js";

const QUEUE = "checked";

installPeer("amqplib");

export default {
  offers: ["transient", "redelivered"],
  // AMQP does not confirm an ack.
  waives: ["durableAcks"],
  timeoutMs: 120_000,

  async open(dir) {
    const node = await startRabbit(dir);
    const connection = await connectAmqp(node.url);
    const channel = await connection.createConfirmChannel();
    await channel.assertQueue(QUEUE, { durable: true });
    // An ack or a nack has no reply, so a round trip to the queue shows that it arrived.
    const arrived = (): Promise<unknown> => channel.checkQueue(QUEUE);
    return {
      async publish(body, { persistent }) {
        channel.sendToQueue(QUEUE, body, { persistent });
        await channel.waitForConfirms();
      },
      async fetch() {
        const message = await channel.get(QUEUE);
        if (message === false) return undefined;
        return {
          body: message.content,
          redelivered: message.fields.redelivered,
          ack() {
            channel.ack(message);
            return arrived();
          },
          requeue() {
            channel.nack(message, false, true);
            return arrived();
          },
        };
      },
      async close() {
        await connection.close();
        await node.stop();
      },
    };
  },
} satisfies TargetModule;

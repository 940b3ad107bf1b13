import { basename } from "node:path";
import { connectAmqp } from "../../rabbitmq/amqp.js";
import type { Site, Store } from "./store.js";

const PERSISTENT = { persistent: true };
const MOST_PREFETCH = 65_535;

/** A durable classic queue. Reopening is only a new connection, and AMQP cannot wait for an ack to be durable. */
export async function openRabbit({ directory, amqpUrl }: Site): Promise<Store> {
  const queue = basename(directory);
  const connection = await connectAmqp(amqpUrl as string);
  const channel = await connection.createConfirmChannel();
  const { messageCount } = await channel.assertQueue(queue, { durable: true });
  return {
    async publish(windows) {
      for (const bodies of windows) {
        for (const body of bodies) channel.sendToQueue(queue, body, PERSISTENT);
        await channel.waitForConfirms();
      }
    },
    async drain(window, take) {
      if (messageCount === 0) return;
      // Room for two windows keeps the broker sending while an ack travels.
      await channel.prefetch(Math.min(2 * window, MOST_PREFETCH));
      const ackEvery = Math.min(window, MOST_PREFETCH);
      await new Promise<void>((resolve, reject) => {
        let taken = 0;
        channel
          .consume(queue, (message) => {
            try {
              if (!message) throw new Error("the broker cancelled the consumer");
              take(message.content);
              if (++taken % ackEvery === 0 || taken === messageCount) channel.ack(message, true);
              if (taken === messageCount) resolve();
            } catch (error) {
              reject(error);
            }
          })
          .catch(reject);
      });
    },
    async close() {
      // Closing the channel first waits for the broker to take the last ack.
      await channel.close();
      await connection.close();
    },
  };
}

import { openQueue } from "../../../impl/index.js";

export default {
  offers: ["transient", "redelivered"],
  async open(dir: string) {
    const queue = await openQueue(dir, { memoryLimit: 4096, pageEntries: 4, segmentBytes: 16_384 });
    return {
      publish: (body: Buffer, options: { persistent: boolean }) => queue.publish(body, options),
      async fetch() {
        const delivery = await queue.fetch();
        if (delivery === undefined) return undefined;
        return {
          ...delivery,
          ack() {
            queue.ack(delivery.id);
            return queue.flush();
          },
          requeue: () => queue.requeue(delivery.id),
        };
      },
      close: () => queue.close(),
    };
  },
};

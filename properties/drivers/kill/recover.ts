import { type Delivery, openQueue, type QueueOptions } from "../../../impl/index.js";
import { describeError } from "../engine/health.js";
import { Violation } from "../engine/promises.js";
import type { Recovery } from "./journal.js";

const BATCH = 500;

/** Opens a queue, reads all of it without acking, and closes it. */
export async function recover(directory: string, options: QueueOptions): Promise<Recovery> {
  const queue = await openQueue(directory, options).catch((error: unknown) => {
    throw new Violation("opens", "the open succeeds", describeError(error));
  });
  try {
    const recovered: Delivery[] = [];
    for (let batch = await queue.fetchBatch(BATCH); batch.length > 0; batch = await queue.fetchBatch(BATCH)) {
      recovered.push(...batch);
    }
    return { recovered, nextId: await queue.publish("", { persistent: false }) };
  } catch (error) {
    throw new Violation("survives", "every recovered message can be fetched", describeError(error));
  } finally {
    await queue.close();
  }
}

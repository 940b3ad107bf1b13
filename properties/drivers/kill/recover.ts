import { openQueue, type QueueOptions } from "../../../impl/index.js";
import type { Delivered } from "../../promises/calls.js";
import { DURABILITY } from "../../promises/durability.js";
import { describeError } from "../../promises/faults.js";
import { Violation } from "../../promises/violation.js";
import { deliveredOf } from "../engine/shown.js";

const BATCH = 500;

export interface Recovery {
  readonly recovered: readonly Delivered[];
  /** The id that a further publish got. */
  readonly nextId: number;
}

/** Opens a queue, reads all of it without acking, and closes it. */
export async function recover(directory: string, options: QueueOptions): Promise<Recovery> {
  const queue = await openQueue(directory, options).catch((error: unknown) => {
    throw new Violation(DURABILITY.opens, "the open succeeds", describeError(error));
  });
  try {
    const recovered: Delivered[] = [];
    for (let batch = await queue.fetchBatch(BATCH); batch.length > 0; batch = await queue.fetchBatch(BATCH)) {
      recovered.push(...batch.map(deliveredOf));
    }
    return { recovered, nextId: await queue.publish("", { persistent: false }) };
  } catch (error) {
    throw new Violation(DURABILITY.survives, "every recovered message can be fetched", describeError(error));
  } finally {
    await queue.close();
  }
}

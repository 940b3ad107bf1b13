import { asQueueError, codeOf, ignore, QueueError } from "../errors.js";
import { ChunkPool } from "../files/chunks.js";
import { type Claim, claim } from "../files/claim.js";
import type { Held } from "../lanes/held.js";
import { recover } from "../store/index.js";
import type { Queue, QueueOptions } from "../types.js";
import { toPath } from "./arguments.js";
import { Engine } from "./engine.js";
import { OpenQueue } from "./queue.js";
import { type Settings, toSettings } from "./settings.js";
import { Upkeep } from "./upkeep.js";

/** Opens the queue in a directory, creating both if need be, and mends whatever a crash left. */
export async function openQueue(directory: string, options?: QueueOptions): Promise<Queue> {
  const path = toPath(directory);
  const settings = toSettings(options);
  try {
    await settings.disk.makeDirectory(path).catch((cause) => {
      if (codeOf(cause) !== "EEXIST" && codeOf(cause) !== "ENOTDIR") throw cause;
      throw new QueueError("NOT_A_QUEUE", `${path} is not a directory. Give the queue a directory.`, { cause });
    });
    const claimed = await claim(settings.disk, path, settings.onError);
    return await start(claimed, settings).catch(async (error) => {
      await claimed.ownership.release().catch(ignore);
      throw error;
    });
  } catch (error) {
    throw asQueueError(error);
  }
}

async function start({ directory, contents, ownership }: Claim, settings: Settings): Promise<Queue> {
  const pool = new ChunkPool();
  pool.fit(settings.memoryLimit);
  const { store, recovery } = await recover<Held>(directory, contents, settings, pool);
  const engine = new Engine(store, pool, settings);
  const upkeep = new Upkeep(engine, settings.disk);
  await upkeep.flush().catch(async (error) => {
    await upkeep.abandon();
    throw error;
  });
  if (store.files > 0) upkeep.noteUse();
  return new OpenQueue(engine, upkeep, pool.arena(), ownership, settings, recovery);
}

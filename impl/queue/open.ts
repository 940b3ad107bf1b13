import { asQueueError, codeOf, ignore, QueueError } from "../errors.js";
import { ChunkPool } from "../files/chunks.js";
import { type Claim, claim } from "../files/claim.js";
import { parseNames } from "../format/names.js";
import { recover } from "../store/index.js";
import type { Queue, QueueOptions } from "../types.js";
import { toPath } from "./arguments.js";
import { Breather } from "./breather.js";
import { Engine } from "./engine.js";
import { Executor } from "./executor.js";
import { OpenQueue } from "./queue.js";
import { type Settings, toSettings } from "./settings.js";
import { keepSpecimens } from "./specimens.js";
import { Upkeep } from "./upkeep.js";

/** Opens the queue in a directory, creating both if need be, and mends whatever a crash left. */
export async function openQueue(directory: string, options?: QueueOptions): Promise<Queue> {
  const path = toPath(directory);
  const settings = toSettings(options);
  try {
    await (settings.create ? settings.disk.makeDirectory(path) : requireQueue(settings, path)).catch((cause) => {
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

async function requireQueue({ disk }: Settings, path: string): Promise<void> {
  const names = await disk.list(path).catch((error) => {
    if (codeOf(error) !== "ENOENT") throw error;
    return [];
  });
  if (parseNames(names).length > 0) return;
  throw new QueueError("NOT_A_QUEUE", `There is no queue in ${path}, and \`create\` is false. Check the path.`);
}

async function start({ directory, contents, ownership }: Claim, settings: Settings): Promise<Queue> {
  keepSpecimens();
  const pool = new ChunkPool();
  pool.fit(settings.memoryLimit);
  const { store, recovery } = await recover(directory, contents, settings, pool);
  const engine = new Engine(store, pool, settings);
  const executor = new Executor();
  const upkeep = new Upkeep(engine, executor);
  await upkeep.flush().catch(async (error) => {
    await upkeep.abandon();
    throw error;
  });
  if (store.usage.files > 0) upkeep.noteUse();
  return new OpenQueue(
    engine,
    { executor, breather: new Breather(settings.disk), upkeep },
    ownership,
    settings,
    recovery,
  );
}

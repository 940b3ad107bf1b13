import { toPath } from "./arguments.js";
import { OpenQueue } from "./queue.js";
import { asQueueError, codeOf, ignore, QueueError } from "../errors.js";
import { Parts } from "./engine.js";
import { claim, journalsAmong, readState, syncNames } from "../files/claim.js";
import { recover } from "../store/recovery/recover.js";
import { type Settings, toSettings } from "./settings.js";
import { Directory } from "../files/directory.js";
import { Health } from "../files/failures.js";
import { parseNames } from "../format/names.js";
import type { Queue, QueueOptions } from "../types.js";

/** Opens the queue in a directory, creating both if need be, and mends whatever a crash left. */
export async function openQueue(directory: string, options?: QueueOptions): Promise<Queue> {
  const path = toPath(directory);
  const settings = toSettings(options);
  try {
    await settings.disk.makeDirectory(path).catch((cause) => {
      if (codeOf(cause) !== "EEXIST" && codeOf(cause) !== "ENOTDIR") throw cause;
      throw new QueueError("NOT_A_QUEUE", `${path} is not a directory. Give the queue a directory.`, { cause });
    });
    const lock = await claim(settings.disk, path);
    try {
      return new OpenQueue(await load(path, settings), lock);
    } catch (error) {
      await lock.release().catch(ignore);
      throw error;
    }
  } catch (error) {
    throw asQueueError(error);
  }
}

async function load(path: string, settings: Settings): Promise<Parts> {
  const { disk } = settings;
  const present = parseNames(await disk.list(path));
  const state = await readState(disk, path, present);
  const journals = journalsAmong(present);
  await syncNames(disk, path, journals.length === 0);
  const lastNumber = Math.max(state.lastLog, present.at(-1)?.number ?? 0);
  const parts = new Parts(
    settings,
    new Directory(disk, path, new Health(settings.onError), lastNumber),
    state,
    journals,
  );
  try {
    await recover(parts, state, present);
    return parts;
  } catch (error) {
    await parts.upkeep.abandon();
    throw error;
  }
}

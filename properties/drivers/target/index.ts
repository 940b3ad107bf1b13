import { stat } from "node:fs/promises";
import { z } from "zod";
import { UsageError } from "../../common/exit.js";
import { Broken } from "./broken.js";
import { termsSchema } from "./contract.js";
import { Hosts } from "./host/hosts.js";
import { Target, type TargetSettings } from "./target.js";

export type { TargetDelivery, TargetModule, TargetQueue } from "./contract.js";
export type { Target };

/** Loads someone's queue for checking. A file that is missing, will not load or is no target gives a `UsageError`. */
export async function openTarget(file: string, { signal }: TargetSettings = {}): Promise<Target> {
  const found = await stat(file).catch((error: Error) => {
    throw new UsageError(`${file}: cannot be read: ${error.message}`);
  });
  if (!found.isFile())
    throw new UsageError(`${file}: a target is a TypeScript or JavaScript file, and this is no file.`);
  const hosts = new Hosts(file, signal);
  try {
    const loaded = await hosts.take(false);
    hosts.giveBack(loaded);
    const terms = termsSchema.safeParse(loaded.declared);
    if (!terms.success) throw new UsageError(`a declaration is wrong:\n${z.prettifyError(terms.error)}`);
    return new Target(hosts, terms.data, signal);
  } catch (error) {
    await hosts.close();
    if (signal?.aborted) throw new UsageError(`${file}: interrupted while it was loading.`);
    if (error instanceof Broken) throw new UsageError(`${file}: cannot be loaded: ${error.actual}`);
    throw error instanceof UsageError ? new UsageError(`${file}: ${error.message}`) : error;
  }
}

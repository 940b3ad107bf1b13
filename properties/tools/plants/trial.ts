// One plant's trial: make the copy, and let each strategy hunt in a process of its own.
import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { V8_FLAGS } from "../../search/campaign/v8-flags.js";
import { Stale, writeCopy } from "./copy.js";
import type { Hunts, Order } from "./hunter.js";
import type { Plant } from "./plant.js";

const HUNT_LIMIT_MS = 20 * 60_000;

export interface Lab {
  /** Holds the copies, and whatever they write. */
  readonly directory: string;
  readonly firstSeed: number;
  /** The baseline strategy's CPU budget. Without it, the baseline does not run. */
  readonly baselineSeconds?: number | undefined;
  /** How many hunts each strategy makes, for a bug that the baseline catches. */
  readonly hunts: number;
  readonly shrinks: boolean;
  readonly signal: AbortSignal;
}

/** Only a broken promise counts as caught: not a plant that is `stale`, nor a copy that died or never ended. */
export interface Trial extends Omit<Plant, "edits"> {
  readonly verdict: "caught" | "missed" | "stale" | "died";
  readonly why?: string;
  readonly suite?: Hunts;
  readonly baseline?: Hunts | undefined;
}

export async function tryPlant({ edits, ...plant }: Plant, lab: Lab): Promise<Trial> {
  const { directory, firstSeed, baselineSeconds, hunts, shrinks, signal } = lab;
  const copy = join(directory, `${plant.name}.mjs`);
  const hunt = async (order: Order): Promise<Hunts> => {
    const options = { env: { ...process.env, TMPDIR: directory }, timeout: HUNT_LIMIT_MS, maxBuffer: 2 ** 26, signal };
    return JSON.parse(
      (await promisify(execFile)(process.execPath, [...V8_FLAGS, copy, JSON.stringify(order)], options)).stdout,
    );
  };
  try {
    await writeCopy(copy, edits);
    const baseline = baselineSeconds
      ? await hunt({ strategy: "baseline", firstSeed, budgetSeconds: baselineSeconds, hunts, shrinks: false })
      : undefined;
    const suite = await hunt({ strategy: "suite", firstSeed, hunts: baseline?.[0].caught && hunts, shrinks });
    // Plants are not type-checked, and one that uses a name which no longer exists would be caught for that.
    const misnamed = /\S+ is not (defined|a function)/.exec(JSON.stringify(suite[0].caught?.failure ?? ""));
    if (misnamed !== null) throw new Stale(`the edit throws: ${misnamed[0]}`);
    return { ...plant, verdict: suite[0].caught ? "caught" : "missed", suite, baseline };
  } catch (error) {
    signal.throwIfAborted();
    return { ...plant, verdict: error instanceof Stale ? "stale" : "died", why: (error as Error).message };
  }
}

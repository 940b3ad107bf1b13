// The run without mutants: what each check costs, and which mutants it reaches.
import { cpuSeconds } from "../cpu.js";
import { SEEDS } from "./checks.js";
import type { Measured } from "./schedule.js";
import type { Reach } from "./thread.js";
import { WatchedThread } from "./watched-thread.js";

export interface Measurements {
  readonly checks: readonly (Measured & { readonly failure: string | undefined })[];
  readonly staticReach: Reach;
}

export async function measure(only?: readonly string[]): Promise<Measurements> {
  const thread = new WatchedThread({});
  try {
    const { groups, staticReach } = await thread.loaded;
    const checks: Measurements["checks"][number][] = [];
    for (const group of only ?? groups) {
      for (const name of await thread.load(group)) {
        const start = cpuSeconds();
        const reply = await thread.run({ check: name, isCounting: true }, Number.POSITIVE_INFINITY);
        checks.push({ ...reply, group, name, isGenerated: group === SEEDS, seconds: cpuSeconds() - start });
      }
    }
    return { checks, staticReach };
  } finally {
    await thread.end();
  }
}

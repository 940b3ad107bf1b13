// Runs one check on one mutant, and makes sure that a failure is the mutant's doing.
import type { Measured } from "./schedule.js";
import { Stuck, WatchedThread } from "./watched-thread.js";

export interface Death {
  readonly status: "killed" | "timeout";
  readonly reason: string;
}

/** A first run is cut short sooner, since a second follows. */
const FIRST_SHARE = 0.3;

export class Trials {
  private thread: WatchedThread | undefined;

  /** The check must fail twice, and in between pass without the mutant, in the thread where it then fails. */
  async death(check: Measured, mutant: number, isStatic: boolean): Promise<Death | undefined> {
    const staticMutant = isStatic ? mutant : undefined;
    if (this.thread?.start.staticMutant !== staticMutant) await this.end();
    if (!(await this.run(check, mutant, staticMutant, FIRST_SHARE))) return undefined;
    // A static mutant cannot be switched off, but then no other has been in its thread.
    if (!isStatic && (await this.run(check))) {
      await this.end();
      if (await this.run(check)) return undefined;
    }
    return this.run(check, mutant, staticMutant);
  }

  async end(): Promise<void> {
    await this.thread?.end();
    this.thread = undefined;
  }

  private async run(check: Measured, mutant?: number, staticMutant?: number, share = 1): Promise<Death | undefined> {
    this.thread ??= new WatchedThread({ staticMutant });
    const mostPasses =
      staticMutant !== undefined ? Number.POSITIVE_INFINITY : 20_000 + 100 * 2 ** (check.reach[mutant ?? 0] ?? 0);
    const limitSeconds = share * (1.2 + 12 * check.seconds);
    try {
      await this.thread.load(check.group);
      const { failure, hasLooped } = await this.thread.run({ check: check.name, mutant, mostPasses }, limitSeconds);
      if (hasLooped && failure !== undefined) return { status: "timeout", reason: "it loops" };
      return failure === undefined ? undefined : { status: "killed", reason: failure };
    } catch (error) {
      await this.end();
      return error instanceof Stuck
        ? { status: "timeout", reason: error.message }
        : { status: "killed", reason: `the thread died: ${error}` };
    }
  }
}

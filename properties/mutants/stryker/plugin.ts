// A test runner for Stryker. It keeps one warm thread, where most mutants die in milliseconds.
import { readFileSync, writeFileSync } from "node:fs";
import { cpuSeconds } from "../cpu.js";
import type { Hits, Request } from "./thread.js";
import { Stuck, WatchedThread } from "./watched-thread.js";

/** Each mutant faces the seeds that reach it, until they add up to this much CPU time; and every example that does. */
const SEED_SECONDS = Number(process.env.SEED_SECONDS ?? 2);
/** In the sandbox. Only one of Stryker's processes makes the first run, and all need its timings. */
const TIMINGS = "timings.json";
const limitFor = (seconds: number): number => 2 + 10 * seconds;

interface MutantRun {
  readonly activeMutant: { readonly id: string };
  /** Absent for a mutant in code that runs on import. */
  readonly testFilter?: readonly string[];
  readonly hitLimit?: number;
}

type Verdict = { nrOfTests: number } & (
  | { status: "survived" }
  | { status: "killed"; failureMessage: string; killedBy: string[] }
  | { status: "timeout"; reason: string }
);

interface Timing {
  readonly seconds: number;
  readonly isGenerated: boolean;
}

class Runner {
  private thread: WatchedThread | undefined;
  private timings: Record<string, Timing> | undefined;

  capabilities(): object {
    return { reloadEnvironment: true };
  }

  async dryRun(): Promise<object> {
    this.thread = new WatchedThread({ isCounting: true });
    const { checks, staticHits } = await this.thread.loaded;
    const [timings, perTest, tests]: [Record<string, Timing>, Record<string, Hits>, object[]] = [{}, {}, []];
    const seedSeconds: Record<string, number> = {};
    for (const { name, isGenerated } of checks) {
      const start = cpuSeconds();
      const { failure, hits } = await this.thread.run({ check: name }, Number.POSITIVE_INFINITY);
      const seconds = cpuSeconds() - start;
      for (const mutant of isGenerated ? Object.keys(hits) : []) {
        if ((seedSeconds[mutant] ?? 0) >= SEED_SECONDS) delete hits[mutant];
        else seedSeconds[mutant] = (seedSeconds[mutant] ?? 0) + seconds;
      }
      timings[name] = { seconds, isGenerated };
      perTest[name] = hits;
      const status = failure === undefined ? TEST_STATUS.success : TEST_STATUS.failed;
      tests.push({ id: name, name, status, failureMessage: failure, timeSpentMs: 1000 * seconds });
    }
    writeFileSync(TIMINGS, JSON.stringify(timings));
    await this.dispose();
    return { status: "complete", tests, mutantCoverage: { static: staticHits, perTest } };
  }

  async mutantRun({ activeMutant: { id: mutant }, testFilter, hitLimit }: MutantRun): Promise<Verdict> {
    const staticMutant = testFilter ? undefined : mutant;
    if (this.thread?.start.staticMutant !== staticMutant) await this.dispose();
    let nrOfTests = 0;
    for (const [check, { seconds }] of this.schedule(testFilter)) {
      nrOfTests++;
      const run = (request: Request): Promise<string | undefined> => {
        this.thread ??= new WatchedThread({ staticMutant });
        return this.thread.run(request, limitFor(seconds)).then(({ failure }) => failure);
      };
      const mutated = { check, mutant, hitLimit: testFilter && hitLimit };
      try {
        let failureMessage = await run(mutated);
        if (failureMessage === undefined) continue;
        // An earlier mutant may have left harm behind. If the check fails with none on, a fresh thread decides.
        if (testFilter && (await run({ check }).catch(String)) !== undefined) await this.dispose();
        failureMessage = await run(mutated);
        if (failureMessage !== undefined) return { status: "killed", failureMessage, killedBy: [check], nrOfTests };
      } catch (error) {
        await this.dispose();
        return error instanceof Stuck
          ? { status: "timeout", reason: `${check}: ${error.message}`, nrOfTests }
          : { status: "killed", failureMessage: `the thread died: ${error}`, killedBy: [check], nrOfTests };
      }
    }
    return { status: "survived", nrOfTests };
  }

  async dispose(): Promise<void> {
    await this.thread?.end();
    this.thread = undefined;
  }

  /** Seeds in their order and examples from the quickest up, with the time shared evenly between the two. */
  private schedule(testFilter: readonly string[] | undefined): [string, Timing][] {
    this.timings ??= JSON.parse(readFileSync(TIMINGS, "utf8")) as Record<string, Timing>;
    const wanted = new Set(testFilter);
    const all = Object.entries(this.timings).filter(([name]) => !testFilter || wanted.has(name));
    const seeds = all.filter(([, { isGenerated }]) => isGenerated);
    const examples = all.filter(([, { isGenerated }]) => !isGenerated).sort(([, a], [, b]) => a.seconds - b.seconds);
    return [...withStarts(seeds).filter(({ start }) => testFilter || start < SEED_SECONDS), ...withStarts(examples)]
      .sort((a, b) => a.start - b.start)
      .map(({ entry }) => entry);
  }
}

function withStarts(entries: readonly [string, Timing][]): { entry: [string, Timing]; start: number }[] {
  let end = 0;
  return entries.map((entry) => {
    const start = end;
    end += entry[1].seconds;
    return { entry, start };
  });
}

const TEST_STATUS = { success: 0, failed: 1 } as const;

export const strykerPlugins: readonly object[] = [{ kind: "TestRunner", name: "varq", factory: () => new Runner() }];

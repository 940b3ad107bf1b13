// A test runner for Stryker. It keeps one warm thread, where most mutants die in milliseconds.
import { readFileSync, writeFileSync } from "node:fs";
import { cpuSeconds } from "../cpu.js";
import { schedule, type Timed } from "./schedule.js";
import type { Hits, Reply, Request } from "./thread.js";
import { Stuck, WatchedThread } from "./watched-thread.js";

/** In the sandbox. Only one of Stryker's processes makes the first run, and all need its timings. */
const TIMINGS = "timings.json";
/** Only one mutant in so many is tried. Stryker leaves the rest out of its score, as errors. */
const SAMPLE = Number(process.env.VARQ_MUTANT_SAMPLE ?? 1);
const RECENT_KILLERS = 3;
const QUICK_SECONDS = 0.02;
const limitFor = (seconds: number): number => 2 + 10 * seconds;

interface MutantRun {
  readonly activeMutant: { readonly id: string; readonly fileName: string };
  /** Absent for a mutant in code that runs on import. */
  readonly testFilter?: readonly string[];
  readonly hitLimit?: number;
}

type Verdict = { nrOfTests: number } & (
  | { status: "survived" }
  | { status: "killed"; failureMessage: string; killedBy: string[] }
  | { status: "error"; errorMessage: string }
  | { status: "timeout"; reason: string }
);

class Runner {
  private thread: WatchedThread | undefined;
  /** By file. What killed a mutant is the likeliest to kill its neighbour. */
  private readonly recentKillers = new Map<string, Timed[]>();
  private timings: Timed[] | undefined;

  capabilities(): object {
    return { reloadEnvironment: true };
  }

  async dryRun(): Promise<object> {
    this.thread = new WatchedThread({});
    const { checks, staticHits } = await this.thread.loaded;
    const results: (Timed & Reply)[] = [];
    for (const check of checks) {
      const start = cpuSeconds();
      const reply = await this.thread.run({ check: check.name, isCounting: true }, Number.POSITIVE_INFINITY);
      results.push({ ...check, ...reply, seconds: cpuSeconds() - start });
    }
    writeFileSync(TIMINGS, JSON.stringify(results, ["name", "isGenerated", "seconds"]));

    const perTest: Record<string, Hits> = Object.fromEntries(results.map(({ name }) => [name, {}]));
    for (const mutant of new Set(results.flatMap(({ hits }) => Object.keys(hits)))) {
      const reaching = results.flatMap((result) =>
        mutant in result.hits ? { ...result, reaches: result.hits[mutant] } : [],
      );
      for (const { name, reaches = 0 } of schedule(reaching)) (perTest[name] as Hits)[mutant] = reaches;
    }
    const tests = results.map(({ name, failure, seconds }) => {
      const status = failure === undefined ? TEST_STATUS.success : TEST_STATUS.failed;
      return { id: name, name, status, failureMessage: failure, timeSpentMs: 1000 * seconds };
    });
    return { status: "complete", tests, mutantCoverage: { static: staticHits, perTest } };
  }

  async mutantRun({ activeMutant: { id: mutant, fileName }, testFilter, hitLimit }: MutantRun): Promise<Verdict> {
    if (Number(mutant) % SAMPLE !== 0) return { status: "error", errorMessage: "not in the sample", nrOfTests: 0 };
    const staticMutant = testFilter ? undefined : mutant;
    if (this.thread?.start.staticMutant !== staticMutant) await this.dispose();
    let nrOfTests = 0;
    this.timings ??= JSON.parse(readFileSync(TIMINGS, "utf8")) as Timed[];
    const wanted = new Set(testFilter);
    const killers = this.recentKillers.get(fileName) ?? [];
    const due = schedule(this.timings.filter(({ name }) => !testFilter || wanted.has(name)));
    for (const timed of due.length > 0 ? new Set([...killers, ...due]) : []) {
      const { name: check, seconds } = timed;
      nrOfTests++;
      const run = (request: Request): Promise<string | undefined> => {
        this.thread ??= new WatchedThread({ staticMutant });
        return this.thread.run(request, limitFor(seconds)).then(({ failure }) => failure);
      };
      const mutated = { check, mutant, hitLimit: testFilter && hitLimit };
      try {
        let failureMessage = await run(mutated);
        if (failureMessage === undefined) continue;
        // It must fail twice. If an earlier mutant has left the thread unable to pass, a fresh one decides.
        const control = { check: seconds < QUICK_SECONDS ? check : (this.timings[0] as Timed).name };
        if (testFilter && (await run(control).catch(String)) !== undefined) await this.dispose();
        failureMessage = await run(mutated);
        if (failureMessage === undefined) continue;
        this.recentKillers.set(fileName, [...new Set([timed, ...killers])].slice(0, RECENT_KILLERS));
        return { status: "killed", failureMessage, killedBy: [check], nrOfTests };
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
}

const TEST_STATUS = { success: 0, failed: 1 } as const;

export const strykerPlugins: readonly object[] = [{ kind: "TestRunner", name: "varq", factory: () => new Runner() }];

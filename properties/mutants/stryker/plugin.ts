// A test runner for Stryker. It keeps one warm thread, where most mutants die in milliseconds.
import { readFileSync, writeFileSync } from "node:fs";
import { deserialize, serialize } from "node:v8";
import { Killers, type Mutant } from "./killers.js";
import { type Measurements, measure } from "./measure.js";
import { type Measured, schedule } from "./schedule.js";
import { Trials } from "./trial.js";

/** In the sandbox. Only one of Stryker's processes makes the first run, and all need its results. */
const MEASUREMENTS = "measurements.v8";
const TEST_STATUS = { success: 0, failed: 1 } as const;

type Verdict = { nrOfTests: number } & (
  | { status: "survived" }
  | { status: "killed"; failureMessage: string; killedBy: string[] }
  | { status: "timeout"; reason: string }
);

class Runner {
  private readonly trials = new Trials();
  private readonly killers = new Killers();
  private measurements: Measurements | undefined;

  capabilities(): object {
    return { reloadEnvironment: true };
  }

  async dryRun(): Promise<object> {
    const measurements = await measure();
    writeFileSync(MEASUREMENTS, serialize(measurements));
    const tests = measurements.checks.map(({ name, failure, seconds }) => {
      const status = failure === undefined ? TEST_STATUS.success : TEST_STATUS.failed;
      return { id: name, name, status, failureMessage: failure, timeSpentMs: 1000 * seconds };
    });
    return { status: "complete", tests, mutantCoverage: coverageOf(measurements) };
  }

  async mutantRun({ activeMutant }: { activeMutant: Mutant }): Promise<Verdict> {
    this.measurements ??= deserialize(readFileSync(MEASUREMENTS)) as Measurements;
    const { checks, staticReach } = this.measurements;
    const mutant = Number(activeMutant.id);
    const isStatic = Boolean(staticReach[mutant]);
    const reaching = new Map(checks.filter(({ reach }) => isStatic || reach[mutant]).map((it) => [it.name, it]));
    const named = (names: string[]): Measured[] => names.flatMap((name) => reaching.get(name) ?? []);
    const { own, neighbours } = this.killers.of(activeMutant);

    let nrOfTests = 0;
    for (const check of new Set([...named(own), ...schedule(mutant, [...reaching.values()], named(neighbours))])) {
      nrOfTests++;
      const death = await this.trials.death(check, mutant, isStatic);
      if (!death) continue;
      this.killers.add(activeMutant, check.name);
      return death.status === "timeout"
        ? { status: "timeout", reason: `${check.name}: ${death.reason}`, nrOfTests }
        : { status: "killed", failureMessage: death.reason, killedBy: [check.name], nrOfTests };
    }
    return { status: "survived", nrOfTests };
  }

  dispose(): Promise<void> {
    return this.trials.end();
  }
}

/** Stryker needs only to know that a mutant is reached, so each is put down to the first check that reaches it. */
function coverageOf({ checks, staticReach }: Measurements): object {
  const coverage = { static: {} as Record<number, 1>, perTest: {} as Record<string, Record<number, 1>> };
  for (const [mutant, level] of staticReach.entries()) {
    if (level) coverage.static[mutant] = 1;
    const first = checks.find(({ reach }) => reach[mutant]);
    if (first) coverage.perTest[first.name] = { ...coverage.perTest[first.name], [mutant]: 1 };
  }
  return coverage;
}

export const strykerPlugins: readonly object[] = [{ kind: "TestRunner", name: "varq", factory: () => new Runner() }];
